//! Printing: text for people on a terminal, JSON everywhere else.
//!
//! The JSON is a contract with scripts. It may gain keys but never loses one. The text
//! may change freely.

pub mod json;
pub mod layout;
pub mod stderr;
pub mod words;

use std::{
    borrow::Cow,
    io::{self, ErrorKind, IsTerminal, Write},
};

use anyhow::{Context, Result};
use serde_json::Value;
use stillroom::v1::Warning;

use self::layout::Page;
pub use self::layout::neutralise;

pub type Encoder = fn(&Value) -> String;

/// A command's result, in both of its forms.
pub trait Report {
    /// The commands of the replaced tools lay their JSON out as those did.
    const ENCODE: Encoder = json::pretty;

    fn json(&self) -> Value;

    fn text(&self, page: &mut Page);

    /// What goes to stderr, whichever form is printed.
    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printer {
    Terminal,
    Pipe,
    /// `--json` was given.
    Json,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        match (json, io::stdout().is_terminal()) {
            (true, _) => Self::Json,
            (false, true) => Self::Terminal,
            (false, false) => Self::Pipe,
        }
    }

    pub fn is_for_people(self) -> bool {
        self == Self::Terminal
    }

    pub fn print<R: Report>(self, report: &R) -> Result<()> {
        // Warnings go first, so that the result and its next step end up by the prompt.
        stderr::warnings(&report.warnings());
        if self.is_for_people() {
            write_page(|page| report.text(page))
        } else {
            write(&R::ENCODE(&report.json()))
        }
    }

    /// Prints one value on a line of its own. Only `--json` wraps it, under `key`.
    pub fn print_value(self, key: &str, value: &str) -> Result<()> {
        match self {
            Self::Pipe => write(&format!("{value}\n")),
            _ => self.print_verbatim(key, value),
        }
    }

    /// Like [`Self::print_verbatim`], but a terminal has it wrapped.
    pub fn print_prose(self, key: &str, text: &str) -> Result<()> {
        if self.is_for_people() && !text.is_empty() {
            return write_page(|page| page.prose(text));
        }
        self.print_verbatim(key, text)
    }

    /// Prints a result that is itself text. Only `--json` wraps it, under `key`.
    pub fn print_verbatim(self, key: &str, text: &str) -> Result<()> {
        match self {
            Self::Terminal if text.is_empty() => Ok(()),
            Self::Terminal => write(&format!("{}\n", neutralise(text.trim_end()))),
            Self::Pipe => write(text),
            Self::Json => write(&json::pretty(&Value::from_iter([(key, text)]))),
        }
    }
}

/// Writes to stdout exactly as given.
pub fn write(text: &str) -> Result<()> {
    write_to(io::stdout(), text)
}

pub fn write_page(draw: impl FnOnce(&mut Page)) -> Result<()> {
    let mut page = Page::for_terminal();
    draw(&mut page);
    // This stream drops the styles under NO_COLOR and on a dumb terminal.
    write_to(anstream::stdout(), page.as_str())
}

fn write_to(mut stdout: impl Write, text: &str) -> Result<()> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}
