//! Reads front matter as its author meant it, whichever editor saved it.

use std::{borrow::Cow, sync::LazyLock};

use anyhow::{Context, Result, anyhow, bail};
use regex::{Captures, Regex};
use serde_json::{Map, Value};
use stillroom::time::{self, Time};

use super::Envelope;

/// A note's keys. A null or blank value is the same as none, and unknown keys are ignored.
#[derive(Debug, PartialEq)]
pub struct Fields(Map<String, Value>);

impl Fields {
    /// Returns the keys, and the trimmed body with Unix line ends.
    pub fn parse(text: &str) -> Result<(Self, String)> {
        let Envelope { yaml, body, .. } = Envelope::open(text)?;
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        // The first line stands for the `---`, so that an error names the line of the file.
        let yaml = format!("\n{}", with_plain_spacing(yaml));
        let keys: Option<Map<_, _>> = serde_saphyr::from_str_with_options(&yaml, options)
            .map_err(|error| anyhow!("its front matter is not valid YAML: {error}"))?;
        Ok((Self(keys.unwrap_or_default()), body.replace("\r\n", "\n").trim().to_owned()))
    }

    /// A value that the note cannot do without.
    pub fn require<T>(&self, key: &str, read: fn(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.with_context(|| format!("`{key}` is missing"))
    }

    pub fn nested(&self, key: &str) -> Self {
        Self(self.0.get(key).and_then(Value::as_object).cloned().unwrap_or_default())
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        if let Some(value) = self.0.get(key) {
            flatten(value, &mut texts).with_context(|| format!("`{key}` cannot be read"))?;
        }
        Ok(texts)
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        match self.texts(key)?.as_slice() {
            [] => Ok(None),
            [text] => Ok(Some(text.clone())),
            _ => bail!("`{key}` has more than one value"),
        }
    }

    pub fn time(&self, key: &str) -> Result<Option<Time>> {
        let read = |text: String| time::parse(&text).with_context(|| format!("`{key}` is no time"));
        self.text(key)?.map(read).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        match self.text(key)?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes") => Ok(Some(true)),
            Some("false" | "no") => Ok(Some(false)),
            Some(_) => bail!("`{key}` is neither true nor false"),
        }
    }
}

/// Text copied from a web page has no-break spaces, which YAML does not take for spacing.
fn with_plain_spacing(yaml: &str) -> Cow<'_, str> {
    static BEFORE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[- \u{a0}]*(?:[a-z_]+:[ \u{a0}]*)?").expect("the pattern is valid")
    });
    if !yaml.contains('\u{a0}') {
        return yaml.into();
    }
    BEFORE_VALUE.replace_all(yaml, |found: &Captures<'_>| found[0].replace('\u{a0}', " "))
}

/// Lists are flattened because YAML takes an unquoted `[[link]]` for a list within a list.
fn flatten(value: &Value, texts: &mut Vec<String>) -> Result<()> {
    match value {
        Value::Null => {}
        Value::String(text) if text.trim().is_empty() => {}
        Value::String(text) => texts.push(text.trim().to_owned()),
        Value::Bool(_) | Value::Number(_) => texts.push(value.to_string()),
        Value::Array(items) => items.iter().try_for_each(|item| flatten(item, texts))?,
        Value::Object(_) => bail!("text with a colon in it needs quotes"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(yaml: &str) -> Fields {
        Fields::parse(&format!("---\n{yaml}\n---\n")).unwrap().0
    }

    #[test]
    fn a_mistake_is_named_with_the_line_of_the_file() {
        let error = Fields::parse("---\na: 1\nb: \"quoted\" and more\n---\n").unwrap_err();
        assert!(error.to_string().contains("line 3"), "{error}");
    }

    #[test]
    fn empty_values_are_absent() {
        assert_eq!(fields("at:\nother: 1").time("at").unwrap(), None);
        assert_eq!(fields("at: ''").time("at").unwrap(), None);
        assert_eq!(fields("").flag("approved").unwrap(), None);
    }
}
