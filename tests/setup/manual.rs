//! Help, completions and man pages.

use super::{DAEMON, Machine};

/// Checks one command's help, then that of each command that it lists. Returns how many it saw.
fn walk(machine: &Machine, command: &str, faults: &mut Vec<String>) -> usize {
    let help = machine.command(format!("{command} --help").trim()).succeeds();
    // At the top, the commands come in several groups.
    let first = if command.is_empty() { "Start here:" } else { "Commands:" };
    let listing = help.lines().skip_while(|line| *line != first);
    let listing = listing.take_while(|line| !["Options:", "Arguments:"].contains(line));
    let rows = listing.filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    let names = rows.filter_map(|row| row.split_whitespace().next());
    let subcommands: Vec<_> = names.filter(|name| *name != "help").collect();

    let (described, example) = help.split_once("\nExample").unwrap_or_default();
    let arguments = example.split_once(&format!("stillroom{command}")).map(|(_, rest)| rest);
    let flags =
        arguments.unwrap_or_default().split_whitespace().filter(|word| word.starts_with("--"));
    let mut unknown = flags.filter(|flag| !described.contains(flag.split('=').next().unwrap()));
    if arguments.is_none() || subcommands.is_empty() && unknown.next().is_some() {
        faults.push(format!("stillroom{command}"));
    }
    let below = subcommands.iter().map(|name| walk(machine, &format!("{command} {name}"), faults));
    1 + below.sum::<usize>()
}

#[test]
fn every_help_ends_with_an_example_of_that_command_and_of_flags_that_it_has() {
    let mut faults = Vec::new();
    let machine = Machine::new();
    assert!(walk(&machine, "", &mut faults) > 50);
    assert_eq!(faults, [""; 0]);
    assert!(machine.program(DAEMON, &["--help"]).succeeds().contains("\nExample"));
}

#[test]
fn the_help_opens_with_five_commands_and_has_a_group_for_each_other() {
    let help = Machine::new().command("--help").succeeds();
    let first = help.split("\n\n").find(|group| group.starts_with("Start here:")).unwrap();
    let rows = first.lines().skip(1).filter(|line| !line.starts_with("   "));
    let names: Vec<_> = rows.filter_map(|row| row.split_whitespace().next()).collect();
    assert_eq!(names, ["init", "search", "recap", "why", "review"]);
    assert!(!help.contains("Other:"), "{help}");
}

#[test]
fn completions_and_man_pages_cover_the_commands_and_start_no_daemon() {
    let machine = Machine::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = machine.command(&format!("completions {shell}")).succeeds();
        assert!(script.contains("replace-old-hooks"), "{shell}");
    }
    machine
        .program("bash", &["-n"])
        .stdin(machine.command("completions bash").succeeds())
        .succeeds();
    assert!(machine.command("man").succeeds().contains(".TH stillroom 1"));
    machine.command("man man1").succeeds();
    assert!(machine.read("man1/stillroom-service-install.1").contains("Example"));
    assert!(!machine.state().exists());
}
