//! Help, completions and man pages.

use super::{DAEMON, Machine};

/// Checks one command's help, then that of each command that it lists. Returns how many it saw.
fn walk(machine: &Machine, command: &str, faults: &mut Vec<String>) -> usize {
    let help = machine.command(format!("{command} --help").trim()).succeeds();
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let rows = listing.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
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
