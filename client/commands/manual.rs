//! `completions` and `man`, which are both made from the definition of the command line.

use std::fs;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Client;
use crate::{
    args::{
        Args,
        setup::{Completions, Man},
    },
    output::{self, stderr},
};

pub fn completions(Completions { shell }: Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "stillroom", &mut script);
    output::write(&String::from_utf8(script)?)
}

pub fn man(client: &Client, Man { folder }: Man) -> Result<()> {
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Args::command()).render(&mut page)?;
        return output::write(&String::from_utf8(page)?);
    };
    let folder = client.absolute(&folder)?;
    fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Args::command(), &folder))
        .with_context(|| format!("cannot write the man pages to {folder}"))?;
    stderr::note(&format!("Wrote the man pages to {folder}."));
    Ok(())
}
