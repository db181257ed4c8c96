//! Fetches one file, going on from where an earlier try ended. It gets its name once it is checked.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, StatusCode, header::RANGE};
use tokio::{
    fs::{self, File},
    io::AsyncWriteExt,
    task::spawn_blocking,
};

use super::files::is_intact;
use crate::progress::{Progress, Reporter};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each piece of the file. The whole may take as long as it needs.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn download(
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
    complete(url, &partial, report).await.with_context(|| name.to_string())?;
    let checked = partial.clone();
    if !spawn_blocking(move || is_intact(&checked, sha256)).await? {
        fs::remove_file(&partial).await?;
        bail!("{name} fails its SHA-256 checksum, so it was discarded");
    }
    Ok(fs::rename(partial, path).await?)
}

async fn complete(url: &str, partial: &Path, report: impl Fn(u64, u64)) -> Result<()> {
    let client = Client::builder()
        .user_agent(format!("stillroom/{}", stillroom::VERSION))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .build()?;
    let mut file = File::options().create(true).append(true).open(partial).await?;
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
    Ok(file.sync_all().await?)
}
