//! `completions` and `man`, which are both made from the definition of the command line.

use std::{convert::identity, fs};

use anyhow::{Context, Result};
use clap::{Args as _, Command, CommandFactory};

use super::Client;
use crate::{
    args::{
        Args, Feedstock, Jobs, Knowledge,
        almanac::Topics,
        ledger::Ledger,
        setup::{Completions, Man},
    },
    output::{self, stderr},
};

pub fn completions(Completions { shell }: Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut unfolded(Args::command()), "stillroom", &mut script);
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

/// clap completes `help COMMAND` before it builds what is deferred, and so would miss the
/// subcommands of these.
fn unfolded(command: Command) -> Command {
    let augment = match command.get_name() {
        "feedstock" => Feedstock::augment_args,
        "jobs" => Jobs::augment_args,
        "knowledge" => Knowledge::augment_args,
        "ledger" => Ledger::augment_args,
        "topics" => Topics::augment_args,
        _ => return command.mut_subcommands(unfolded),
    };
    augment(command.defer(identity))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(command: &Command) -> Vec<String> {
        let subcommands = command.get_subcommands().filter(|it| it.get_name() != "help");
        let with_those_below = |subcommand: &Command| {
            let name = subcommand.get_name();
            let below = paths(subcommand).into_iter().map(|path| format!("{name} {path}"));
            below.chain([name.to_owned()]).collect::<Vec<_>>()
        };
        subcommands.flat_map(with_those_below).collect()
    }

    #[test]
    fn help_is_completed_with_every_subcommand() {
        let mut command = unfolded(Args::command());
        command.build();
        assert_eq!(paths(command.find_subcommand("help").unwrap()), paths(&command));
    }
}
