//! A real terminal to type into and read, on a tmux server of its own.

use std::{cell::RefCell, fs, path::Path};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{CLIENT, Home, Invocation, wait_for};

/// Runs the review, and then reports how it ended and whether the terminal's modes are as before.
const SESSION: &str = r#"
modes=$(stty -g)
sh -c 'echo $$ >review.pid; exec "$0" review' "$1"
code=$?
[ "$modes" = "$(stty -g)" ] && echo "exit $code, restored" || echo "exit $code, left raw"
read -r _
"#;

pub struct Tmux<'a> {
    home: &'a Home,
    /// What was on the screen last, for the report of a failure.
    seen: RefCell<String>,
}

impl<'a> Tmux<'a> {
    /// Starts `stillroom review` at 80×24 with these `NAME=value`s. Without tmux, there is none.
    pub fn review(home: &'a Home, variables: &[&str]) -> Option<Self> {
        Self::script(home, SESSION, variables)
    }

    /// Likewise for a shell script, to which the client is `$1`.
    pub fn script(home: &'a Home, script: &str, variables: &[&str]) -> Option<Self> {
        if program().is_none() {
            eprintln!("skipped: tmux is not installed");
            return None;
        }
        let tmux = Self { home, seen: RefCell::default() };
        home.write("session.sh", script);
        let start = ["-f", "/dev/null", "new-session", "-d", "-x80", "-y24", "env"];
        let command = ["sh", "session.sh", CLIENT];
        tmux.run(&[&start, variables, &command].concat());
        Some(tmux)
    }

    /// Sends keys, each by its tmux name or as text.
    pub fn press(&self, keys: &[&str]) -> &Self {
        self.run(&[&["send-keys"], keys].concat());
        self
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        wait_for(&format!("{text:?} on the screen"), || self.screen().contains(text));
        self
    }

    pub fn screen(&self) -> String {
        self.seen.replace(self.run(&["capture-pane", "-p"]));
        self.seen.borrow().clone()
    }

    pub fn signal(&self, signal: Signal) -> &Self {
        let pid = fs::read_to_string(self.home.join("review.pid")).unwrap();
        kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn has_ended_cleanly(&self) {
        self.shows("exit 0, restored");
        assert_eq!(self.run(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
    }

    pub fn run(&self, args: &[&str]) -> String {
        self.command(args).succeeds()
    }

    fn command(&self, args: &[&str]) -> Invocation {
        let args = [&["-u", "-S", "tmux.sock"], args].concat();
        self.home.program(program().unwrap(), &args).env("LC_ALL", "C.UTF-8")
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- screen\n{}", self.seen.borrow());
        }
        self.command(&["kill-server"]).run();
    }
}

fn program() -> Option<std::path::PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join("tmux")).find(|it| Path::is_file(it))
}
