//! A section of a Markdown file that one tool owns, between two comment lines.

use std::ops::Range;

use anyhow::{Result, bail};

/// Replaces the tool's section where it stands, or appends it.
pub fn add(text: &str, tool: &str, body: &str) -> Result<String> {
    let (start, end) = markers(tool);
    let found = find(text, tool)?;
    let gap = match found {
        Some(_) => "",
        None if text.is_empty() => "",
        None if text.ends_with('\n') => "\n",
        None => "\n\n",
    };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let section = format!("{gap}{start}\n{}\n{end}\n", body.trim_end()).replace('\n', newline);
    let place = found.unwrap_or(text.len()..text.len());
    Ok([&text[..place.start], &section, &text[place.end..]].concat())
}

/// Removes the tool's section, with the empty line that set it apart.
pub fn remove(text: &str, tool: &str) -> Result<String> {
    let Some(held) = find(text, tool)? else { return Ok(text.to_owned()) };
    let (before, after) = (&text[..held.start], &text[held.end..]);
    let needs_no_gap = after.is_empty() || after.starts_with('\n');
    let closed = before.strip_suffix('\n').filter(|rest| rest.ends_with('\n') && needs_no_gap);
    Ok([closed.unwrap_or(before), after].concat())
}

/// The tool's section, with its markers.
pub fn get<'a>(text: &'a str, tool: &str) -> Result<Option<&'a str>> {
    Ok(find(text, tool)?.map(|section| &text[section]))
}

fn markers(tool: &str) -> (String, String) {
    (format!("<!-- {tool}:start -->"), format!("<!-- {tool}:end -->"))
}

fn find(text: &str, tool: &str) -> Result<Option<Range<usize>>> {
    let (start, end) = markers(tool);
    match (&lines(text, &start)[..], &lines(text, &end)[..]) {
        ([], []) => Ok(None),
        ([first], [last]) if first.start < last.start => Ok(Some(first.start..last.end)),
        // Any guess at the section's extent could take the user's own text with it.
        _ => bail!("it must have one `{start}` and then one `{end}`, or neither"),
    }
}

/// Where `marker` stands on a line of its own.
fn lines(text: &str, marker: &str) -> Vec<Range<usize>> {
    let mut offset = 0;
    let spans = text.split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        (line.trim() == marker).then(|| offset - line.len()..offset)
    });
    spans.collect()
}
