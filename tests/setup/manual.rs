//! Help, completions and man pages.

use super::Machine;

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
