//! `completions` and `man`, which are both made from the definition of the command line.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use clap::Command;

use crate::{
    client::Client,
    output::{self, stderr},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: stillroom completions zsh > ~/.zfunc/_stillroom")]
pub struct Completions {
    /// The shell
    pub shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: stillroom man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write all pages to
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

pub fn completions(mut command: Command, Completions { shell }: Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "stillroom", &mut script);
    output::write(&String::from_utf8(script)?)
}

pub fn man(client: &Client, command: Command, Man { folder }: Man) -> Result<()> {
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        return output::write(&String::from_utf8(page)?);
    };
    let folder = client.absolute(&folder)?;
    fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(command, &folder))
        .with_context(|| format!("cannot write the man pages to {folder}"))?;
    stderr::note(&format!("Wrote the man pages to {folder}."));
    Ok(())
}
