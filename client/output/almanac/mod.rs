//! What the `almanac` commands print: codealmanac's text, which scripts read, or its JSON.

pub mod health;
mod hits;
pub mod pages;
pub mod scribe;
pub mod show;
pub mod topics;
pub mod wikis;

use anyhow::Result;
use chrono::SecondsFormat;
use prost_types::Timestamp;
use serde_json::Value;
use stillroom::time;

use super::{Printer, stderr, write};
use crate::alias::Tool;

/// Stands for an empty value.
const NOTHING: &str = "—";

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

pub fn warn(warnings: &[String]) {
    let (shown, more) = warnings.split_at(warnings.len().min(stderr::MOST_WARNINGS));
    for warning in shown {
        stderr::error(Tool::Almanac, warning);
    }
    if !more.is_empty() {
        stderr::error(Tool::Almanac, &format!("and {} more warnings", more.len()));
    }
}

fn print_json(value: &Value) -> Result<()> {
    write(&format!("{value:#}\n"))
}

fn print_lines(printer: Printer, lines: &[String]) -> Result<()> {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    printer.print_prose("text", &text)
}

/// `label:`, padded to a width, and a value.
fn labelled(width: usize, label: &str, value: &str) -> String {
    let width = width.max(label.len() + ": ".len());
    format!("{:width$}{}", format!("{label}:"), or_nothing(value))
}

/// A heading, and its items indented below it.
fn listed(heading: &str, items: impl IntoIterator<Item = String>) -> Vec<String> {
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
fn iso(time: Option<Timestamp>) -> String {
    let time = time.and_then(time::from_wire);
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true)).unwrap_or_default()
}
