//! Puts a managed model's files in place. Nothing else in the daemon downloads.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use stillroom::embedding::{HUB_VARIABLE, Managed};
use tokio::{process::Command, task::spawn_blocking};

use super::{
    ModelFiles,
    catalogue::{self, llama_archive},
    download::download,
    files::{RUNTIME_FOLDER, find_server, is_intact},
};
use crate::{config::Embedding, fault::Fault, progress::Reporter};

const HUB: &str = "https://huggingface.co";
const LOCK_POLL: Duration = Duration::from_millis(100);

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
    fill(&folder, model, hub.unwrap_or(HUB), reporter).await.map_err(|error| {
        Fault::Precondition(format!(
            "cannot download the embedding model {} to {}: {error:#}. Run `stillroom index sync` to try again; {HUB_VARIABLE} can name a mirror.",
            model.name(),
            folder.display()
        ))
    })
}

async fn fill(folder: &Path, model: Managed, hub: &str, reporter: &Reporter) -> Result<()> {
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
