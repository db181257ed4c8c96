//! `daemon logs`. It reads the files itself, because it is needed most when no daemon will start.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result};

use super::Client;
use crate::output::stderr;

pub fn print(client: &Client, count: usize) -> Result<()> {
    let path = client.state.log();
    // Just after a rotation, the latest lines are in the older file.
    let log = read(&path.with_added_extension("1"))? + &read(&path)?;
    if log.is_empty() {
        stderr::note(&format!("The daemon has written nothing to {} yet.", path.display()));
    }
    client.printer.print_verbatim("log", last_lines(&log, count))
}

fn read(path: &Path) -> Result<String> {
    match fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn last_lines(text: &str, count: usize) -> &str {
    let length: usize = text.split_inclusive('\n').rev().take(count).map(str::len).sum();
    &text[text.len() - length..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_whole_lines() {
        assert_eq!(last_lines("a\nb\nc\n", 2), "b\nc\n");
        assert_eq!(last_lines("a\nb", 5), "a\nb");
        assert_eq!(last_lines("a\n", 0), "");
    }
}
