//! The top-level `--help`, which lists the commands in groups. clap has only one flat list.

use anstyle::Style;
use itertools::Itertools;
use textwrap::Options;

/// The first is for a newcomer. A command that is in none comes last.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Start here", &["init", "search", "recap", "why", "review"]),
    ("History", &["show", "session", "browse", "feedstock", "ledger", "stats", "forget"]),
    (
        "Knowledge",
        &[
            "knowledge",
            "remember",
            "approve",
            "reject",
            "document",
            "context",
            "import",
            "export",
            "almanac",
        ],
    ),
    ("Model work", &["draw", "brew", "distill", "jobs", "resume"]),
    ("The daemon", &["status", "sync", "index", "daemon"]),
    ("Set-up", &["doctor", "service", "uninstall", "completions", "man"]),
    ("For agents", &["hook", "mcp"]),
];

/// Fits the longest name, with two spaces on each side.
const MARGIN: usize = 15;
const WIDEST: usize = 100;

pub fn grouped(command: clap::Command) -> clap::Command {
    let place = |name: &str| {
        let mut groups = GROUPS.iter().enumerate();
        let found = groups.find_map(|(group, (_, names))| {
            Some((group, names.iter().position(|it| *it == name)?))
        });
        found.unwrap_or((GROUPS.len(), 0))
    };
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    let groups =
        shown.sorted_by_key(|it| place(it.get_name())).chunk_by(|it| place(it.get_name()).0);
    let heading = |text: &str| {
        let style = Style::new().bold().underline();
        format!("{style}{text}:{style:#}\n")
    };
    let section = |(group, commands): (usize, _)| {
        let title = GROUPS.get(group).map_or("Other", |(title, _)| title);
        heading(title) + &Iterator::map(commands, row).collect::<String>()
    };
    let listing = groups.into_iter().map(section).join("\n");
    let options = heading("Options");
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}\n{options}{{options}}{{after-help}}"
    ))
}

fn row(command: &clap::Command) -> String {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let aliases = command.get_visible_aliases().map(|alias| format!(" [alias: {alias}]")).join("");
    let (bold, name) = (Style::new().bold(), command.get_name());
    let lead =
        format!("  {bold}{name}{bold:#}{}", " ".repeat(MARGIN.saturating_sub(name.len() + 2)));
    let width = textwrap::termwidth().clamp(2 * MARGIN, WIDEST);
    let (text, indent) = (about + &aliases, " ".repeat(MARGIN));
    textwrap::fill(&text, Options::new(width).initial_indent(&lead).subsequent_indent(&indent))
        + "\n"
}
