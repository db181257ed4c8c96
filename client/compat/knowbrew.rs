//! knowbrew's help.

use super::Tool;

/// The others still work through the link, but its help leaves them out.
const COMMANDS: [&str; 10] = [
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

/// Our command line, with the name and the help of knowbrew's.
pub fn command(ours: clap::Command) -> clap::Command {
    ours.name(Tool::Knowbrew.name())
        .subcommand_required(true)
        .arg_required_else_help(true)
        .version(concat!("version ", env!("CARGO_PKG_VERSION")))
        .after_help(
            "This is stillroom under knowbrew's name. `stillroom --help` lists more.\n\n\
             Example: knowbrew knowledge retry",
        )
        .mut_subcommands(|command| {
            let is_knowbrews = COMMANDS.contains(&command.get_name());
            command.hide(!is_knowbrews)
        })
}
