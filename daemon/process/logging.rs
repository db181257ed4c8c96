//! The daemon's own log: two files of bounded size.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    panic,
    sync::Mutex,
};

use anyhow::{Context, Result};
use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use stillroom::{files::open_private, places::StateFolder};
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::redact::redact;

const FILE_BYTES: usize = 1 << 20;
const DEFAULT_FILTER: &str = "warn,stillroomd=info,sqlx=error";

pub fn start(state: &StateFolder, filter: Option<&str>, also_to_stderr: bool) -> Result<()> {
    let filter: Targets = filter
        .unwrap_or(DEFAULT_FILTER)
        .parse()
        .context("set STILLROOM_LOG to a level such as `debug`")?;
    let path = state.log();
    // The rotating writer hides this error, and would then drop every line.
    open_private(&path).with_context(|| format!("cannot write the log {}", path.display()))?;
    let mut options = OpenOptions::new();
    options.read(true).create(true).append(true).mode(0o600);
    let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
    let file = FileRotate::new(path, AppendCount::new(1), limit, Compression::None, Some(options));

    tracing_subscriber::registry()
        .with(fmt::layer().with_ansi(false).with_writer(Mutex::new(Redacting(file))))
        .with(
            also_to_stderr
                .then(|| fmt::layer().with_ansi(false).with_writer(|| Redacting(io::stderr()))),
        )
        .with(filter)
        .try_init()?;
    panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

/// Each event arrives in one write, so no secret is split between two.
struct Redacting<W>(W);

impl<W: Write> Write for Redacting<W> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.write_all(redact(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
