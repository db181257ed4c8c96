//! Started through a link that has the name of a tool we replace, the client is that tool.

use std::{ffi::OsString, path::Path};

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{
    args::{Args, Command, almanac, ledger::Ledger},
    output::Printer,
};

/// The others still work through the link, but its help leaves them out.
const KNOWBREW_COMMANDS: [&str; 10] = [
    "init",
    "draw",
    "brew",
    "distill",
    "knowledge",
    "feedstock",
    "document",
    "show",
    "context",
    "index",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Stillroom,
    Knowbrew,
    AgLedger,
    Almanac,
}

impl Tool {
    /// The tool that a command line's first word names.
    pub fn called(words: &[OsString]) -> Self {
        match words.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
            Some("knowbrew") => Self::Knowbrew,
            Some("ag-ledger") => Self::AgLedger,
            Some("almanac" | "codealmanac") => Self::Almanac,
            _ => Self::Stillroom,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stillroom => "stillroom",
            Self::Knowbrew => "knowbrew",
            Self::AgLedger => "ag-ledger",
            Self::Almanac => "almanac",
        }
    }

    pub fn parse(self, words: Vec<OsString>) -> Result<Args, clap::Error> {
        let command = match self {
            Self::Stillroom => Args::command(),
            Self::Knowbrew => knowbrew(),
            Self::AgLedger => {
                let command = Command::Ledger(Ledger::try_parse_from(words)?);
                return Ok(Args::plain(command));
            }
            Self::Almanac => {
                let alias = almanac::Alias::try_parse_from(words)?;
                let mut args = Args::plain(Command::Almanac(alias.command));
                args.json = alias.json;
                return Ok(args);
            }
        };
        Args::from_arg_matches_mut(&mut command.try_get_matches_from(words)?)
    }

    /// Whose name a command's errors start with. Scripts know the almanac's by theirs.
    pub fn speaker_for(self, args: &Args) -> Self {
        if matches!(args.command, Some(Command::Almanac(_))) { Self::Almanac } else { self }
    }

    /// The replaced tools print the same on a terminal as into a pipe.
    pub fn printer(self, json: bool) -> Printer {
        if self != Self::Stillroom && !json { Printer::Pipe } else { Printer::new(json) }
    }
}

fn knowbrew() -> clap::Command {
    Args::command()
        .name(Tool::Knowbrew.name())
        .subcommand_required(true)
        .arg_required_else_help(true)
        .version(concat!("version ", env!("CARGO_PKG_VERSION")))
        .after_help(
            "This is stillroom under knowbrew's name. `stillroom --help` lists more.\n\n\
             Example: knowbrew knowledge retry",
        )
        .mut_subcommands(|command| {
            let is_knowbrews = KNOWBREW_COMMANDS.contains(&command.get_name());
            command.hide(!is_knowbrews)
        })
}
