//! Everything but results: errors, warnings and notes.

use std::io::{self, IsTerminal, Write};

use stillroom::{text::one_line, v1::Warning};

use super::{
    layout::{Page, alert, neutralise, wrap},
    words,
};

/// More than this would push the result off the screen.
pub const MAX_WARNINGS: usize = 20;

pub fn error(program: &str, message: &str) {
    note(&format!("{program}: {message}"));
}

pub fn note(message: &str) {
    write(&neutralise(message));
}

/// Lays text out for a person who is about to be asked something.
pub fn page(draw: impl FnOnce(&mut Page)) {
    let mut page = Page::for_terminal();
    draw(&mut page);
    let _ = write!(anstream::stderr(), "{}", page.as_str());
}

pub fn warnings(warnings: &[Warning]) {
    let label = alert("warning:");
    for Warning { path, reason } in warnings.iter().take(MAX_WARNINGS) {
        let message = if path.is_empty() { reason.clone() } else { format!("{path}: {reason}") };
        write(&format!("{label} {}", neutralise(&one_line(&message))));
    }
    if let more @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS) {
        write(&format!("{label} and {more} more, which the JSON output lists"));
    }
}

fn write(message: &str) {
    let text = if io::stderr().is_terminal() {
        wrap::text(&words::with_tilde(message), Page::for_terminal().width()).join("\n")
    } else {
        message.to_owned()
    };
    // Unlike `eprintln!`, this does not panic when stderr is closed.
    let _ = writeln!(anstream::stderr(), "{text}");
}
