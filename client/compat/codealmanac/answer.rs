//! codealmanac's two forms of output, and the pieces that its text is made of.

use anyhow::Result;
use chrono::SecondsFormat;
use prost_types::Timestamp;
use serde_json::Value;
use stillroom::time;

use crate::{
    compat::Tool,
    output::{Printer, stderr, write},
};

/// Stands for an empty value.
pub(super) const NOTHING: &str = "—";

/// A result in both of codealmanac's forms.
pub trait Answer {
    fn json(&self) -> Value;

    fn lines(&self) -> Vec<String>;
}

pub fn print(printer: Printer, answer: &impl Answer) -> Result<()> {
    match printer {
        Printer::Json => print_json(&answer.json()),
        _ => print_lines(printer, &answer.lines()),
    }
}

pub fn complain(message: &str) {
    stderr::error(Tool::Almanac.name(), message);
}

pub fn warn(warnings: &[String]) {
    let (shown, more) = warnings.split_at(warnings.len().min(stderr::MAX_WARNINGS));
    for warning in shown {
        complain(warning);
    }
    if !more.is_empty() {
        complain(&format!("and {} more warnings", more.len()));
    }
}

pub(super) fn print_json(value: &Value) -> Result<()> {
    write(&format!("{value:#}\n"))
}

fn print_lines(printer: Printer, lines: &[String]) -> Result<()> {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    printer.print_prose("text", &text)
}

/// `label:`, padded to a width, and a value.
pub(super) fn labelled(width: usize, label: &str, value: &str) -> String {
    let width = width.max(label.len() + ": ".len());
    format!("{:width$}{}", format!("{label}:"), or_nothing(value))
}

/// A heading, and its items indented below it.
pub(super) fn listed(heading: &str, items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.is_empty() {
        items.push(NOTHING.into());
    }
    [format!("{heading}:")].into_iter().chain(items.iter().map(|it| format!("  {it}"))).collect()
}

fn or_nothing(value: &str) -> &str {
    if value.is_empty() { NOTHING } else { value }
}

/// Empty if there is no time.
pub(super) fn iso(time: Option<Timestamp>) -> String {
    let time = time.and_then(time::from_wire);
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true)).unwrap_or_default()
}
