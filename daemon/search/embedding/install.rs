//! Puts a managed model's files in place. Nothing else in the daemon downloads.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, StatusCode, header::RANGE};
use stillroom::{
    embedding::{HUB_VARIABLE, Managed},
    files::flush,
};
use tokio::{io::AsyncWriteExt, process::Command, task::spawn_blocking};

use super::{
    ModelFiles,
    catalogue::{self, llama_archive},
    files::{RUNTIME_FOLDER, find_server, is_intact},
};
use crate::{
    config::Embedding,
    fault::Fault,
    progress::{Progress, Reporter},
};

const HUB: &str = "https://huggingface.co";
const LOCK_POLL: Duration = Duration::from_millis(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each piece of the file. The whole may take as long as it needs.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// Fetches the files that are missing or damaged. A custom model, or knowbrew's copy, needs none.
pub async fn install(
    settings: &Embedding,
    hub: Option<&str>,
    reporter: &Reporter,
) -> Result<(), Fault> {
    let Some(model) = Managed::named(&settings.name) else { return Ok(()) };
    if let Ok(files) = ModelFiles::locate(settings)
        && (!files.is_downloaded()
            || matches!(spawn_blocking(move || files.verify()).await, Ok(Ok(()))))
    {
        return Ok(());
    }
    let folder = settings.models.join(model.name());
    download_model(&folder, model, hub.unwrap_or(HUB), reporter).await.map_err(|error| {
        Fault::Precondition(format!(
            "cannot download the embedding model {} to {}: {error:#}. Run `stillroom index sync` to try again; {HUB_VARIABLE} can name a mirror.",
            model.name(),
            folder.display()
        ))
    })
}

async fn download_model(
    folder: &Path,
    model: Managed,
    hub: &str,
    reporter: &Reporter,
) -> Result<()> {
    fs::create_dir_all(folder)?;
    let _lock = lock(folder).await?;
    for pin in catalogue::pins(model) {
        let path = folder.join(pin.name);
        let checked = path.clone();
        if !spawn_blocking(move || is_intact(&checked, pin.sha256)).await? {
            download(&pin.url(hub), &path, pin.sha256, reporter).await?;
        }
    }
    if model == Managed::Qwen && find_server(folder).is_none() {
        let (url, sha256) = llama_archive().context(
            "llama.cpp has no build for this machine, so put `llama-server` on the PATH",
        )?;
        let archive = folder.join("llama.cpp.tar.gz");
        download(&url, &archive, Some(sha256), reporter).await?;
        unpack(&archive, folder).await?;
    }
    Ok(())
}

/// Several installations may share one folder of models.
async fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.join("download.lock"))?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
            outcome => return Ok(outcome.map(|()| file)?),
        }
    }
}

/// The runtime's folder appears whole or not at all.
async fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let staging = tempfile::tempdir_in(folder)?;
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(archive).current_dir(staging.path()).kill_on_drop(true);
    let output = tar.output().await.context("cannot run tar")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let runtime = folder.join(RUNTIME_FOLDER);
    if runtime.exists() {
        fs::remove_dir_all(&runtime)?;
    }
    fs::rename(staging.path(), runtime)?;
    Ok(fs::remove_file(archive)?)
}

/// Fetches one file, resuming an earlier try. The file gets its name once its checksum holds.
async fn download(
    url: &str,
    path: &Path,
    sha256: Option<&'static str>,
    reporter: &Reporter,
) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let partial = path.with_added_extension("partial");
    let report = |done, total| {
        let activity = format!("Downloading {name}");
        reporter.send_replace(Progress {
            activity,
            done,
            total,
            in_bytes: true,
            ..Progress::default()
        });
    };
    fetch_rest(url, &partial, report).await.with_context(|| name.to_string())?;
    let checked = partial.clone();
    if !spawn_blocking(move || is_intact(&checked, sha256)).await? {
        fs::remove_file(&partial)?;
        bail!("{name} fails its SHA-256 checksum, so it was discarded");
    }
    Ok(fs::rename(partial, path)?)
}

async fn fetch_rest(url: &str, partial: &Path, report: impl Fn(u64, u64)) -> Result<()> {
    let client = Client::builder()
        .user_agent(format!("stillroom/{}", stillroom::VERSION))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    let mut file = tokio::fs::File::options().create(true).append(true).open(partial).await?;
    let mut done = file.metadata().await?.len();
    let mut request = client.get(url);
    if done > 0 {
        request = request.header(RANGE, format!("bytes={done}-"));
    }
    // A mirror's address, or the one that it redirects to, may hold a token.
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => {}
        // Nothing comes after what we have.
        StatusCode::RANGE_NOT_SATISFIABLE if done > 0 => return Ok(()),
        status => {
            ensure!(status.is_success(), "the server answered {status}");
            file.set_len(0).await?;
            done = 0;
        }
    }
    let total = response.content_length().map_or(0, |rest| done + rest);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        file.write_all(&chunk).await?;
        // Left pending, a write could land after the next try has measured the file.
        file.flush().await?;
        done += chunk.len() as u64;
        report(done, total);
    }
    let file = file.into_std().await;
    Ok(spawn_blocking(move || flush(&file)).await??)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_server_is_found_wherever_the_archive_has_it() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        let pack = "mkdir -p b1/bin runtime/old && touch b1/bin/llama-server && tar -czf a.tgz b1";
        Command::new("/bin/sh").args(["-c", pack]).current_dir(folder).status().await.unwrap();

        unpack(&folder.join("a.tgz"), folder).await.unwrap();
        assert_eq!(find_server(folder), Some(folder.join("runtime/b1/bin/llama-server")));
    }
}
