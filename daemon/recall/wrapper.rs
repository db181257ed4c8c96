//! The element around all text that is handed to an agent. It marks the text as data, and keeps
//! it from being read back as a person's words.

use std::{borrow::Cow, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use crate::logs::INJECTION_TAG;

/// `text` must have been through [`defuse`].
pub fn wrap(text: &str) -> String {
    format!("<{INJECTION_TAG}>\n{text}\n</{INJECTION_TAG}>")
}

/// Quoted, a message's own headings and open code fences do not spill into the page.
pub fn quote(text: &str) -> String {
    text.lines().map(|line| format!("> {line}").trim_end().to_owned()).join("\n")
}

/// Keeps text from closing the wrapper or opening another, however the tag is spelled.
pub fn defuse(text: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?i)<([\s/]*{INJECTION_TAG})")).expect("the pattern is valid")
    });
    TAG.replace_all(text, "&lt;$1")
}
