//! The line of progress that an agent's step or remark makes. Pure.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use stillroom::text::one_line;

use crate::{fs::paths::normalize, model::agent::ToolUse, redact::redact};

pub fn of_step(step: &ToolUse, root: &Path) -> String {
    let shown = |path: &Path| {
        let path = normalize(&root.join(path));
        match path.strip_prefix(root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => inside.unwrap_or(&path).display().to_string(),
        }
    };
    let line = match step {
        ToolUse::Read { file_path: path, .. } => format!("reading {}", shown(path)),
        ToolUse::Write { file_path: path, .. } => format!("writing {}", shown(path)),
        ToolUse::Edit { file_path: path, .. } => format!("editing {}", shown(path)),
        ToolUse::Glob { pattern } => format!("glob {pattern}"),
        ToolUse::Grep { pattern, .. } => format!("grep {pattern}"),
        ToolUse::WikiSearch { query } => format!("search {query}"),
    };
    one_line(&redact(&line))
}

/// The one milestone that the bootstrap prompt asks for.
pub fn of_remark(text: &str) -> Option<String> {
    static ANCHORS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^\W*(?:identified )?anchors:[ *`]*(\S.*)").expect("the pattern is fixed")
    });
    let names =
        ANCHORS.captures(text)?.get(1)?.as_str().trim_end().trim_end_matches(['.', '*', '`']);
    Some(format!("identified anchors: {}", redact(names)))
}
