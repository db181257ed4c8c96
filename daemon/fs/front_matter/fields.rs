//! Reads front matter as its author meant it, whichever editor saved it.

use std::{borrow::Cow, fmt, sync::LazyLock};

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use regex::{Captures, Regex};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};
use stillroom::time::{self, Time};

use super::{Envelope, yaml::scalar};

/// A note's keys, in any letter case. A null or blank value is the same as none, and unknown
/// keys are ignored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(Map<String, Value>);

impl Fields {
    /// Returns the keys, and the trimmed body with Unix line ends.
    pub fn parse(text: &str) -> Result<(Self, String)> {
        let Envelope { yaml, body, .. } = Envelope::open(text)?;
        Ok((Self::of_front_matter(yaml)?, body.replace("\r\n", "\n").trim().to_owned()))
    }

    /// Reads what stands between a file's two `---`.
    pub fn of_front_matter(yaml: &str) -> Result<Self> {
        // The first line stands for the `---`, so that an error names the line of the file.
        Self::of_yaml(&format!("\n{yaml}")).map_err(|error| anyhow!("its front matter is {error}"))
    }

    pub fn of_yaml(yaml: &str) -> Result<Self> {
        let options = || serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let (yaml, invalid) =
            (with_plain_spacing(yaml), |error| anyhow!("not valid YAML: {error}"));
        let keys: Option<Map<_, _>> =
            serde_saphyr::from_str_with_options(&yaml, options()).map_err(invalid)?;
        let mut keys = keys.unwrap_or_default();
        if keys.values().any(may_be_respelled) {
            serde_saphyr::with_deserializer_from_str_with_options(&yaml, options(), |yaml| {
                yaml.deserialize_map(AsWritten(keys.values_mut()))
            })
            .map_err(invalid)?;
        }
        Ok(Self(keys))
    }

    /// Each key on a line of its own.
    pub fn to_yaml(&self) -> String {
        let line = |(key, value): (&String, &Value)| {
            format!(
                "{}: {}\n",
                scalar(key),
                value.as_str().map_or_else(|| value.to_string(), scalar)
            )
        };
        self.0.iter().map(line).collect()
    }

    /// Whether it has a key beside these.
    pub fn has_other_keys(&self, known: &[&str]) -> bool {
        self.0.keys().any(|key| !known.iter().any(|it| it.eq_ignore_ascii_case(key)))
    }

    pub fn without(&self, key: &str) -> Self {
        let mut keys = self.0.clone();
        keys.retain(|it, _| !it.eq_ignore_ascii_case(key));
        Self(keys)
    }

    /// Every reader goes through this, so none picks one of two spellings of a key.
    pub fn value(&self, key: &str) -> Result<Option<&Value>> {
        let spellings = self.0.iter().filter(|(it, _)| it.eq_ignore_ascii_case(key));
        let Ok(value) = spellings.map(|(_, value)| value).at_most_one() else {
            bail!("`{key}` is written twice, in different letter case. Keep one");
        };
        Ok(value)
    }

    /// Those items of a list that have keys of their own.
    pub fn entries(&self, key: &str) -> Result<Vec<Self>> {
        let items = self.value(key)?.and_then(Value::as_array).into_iter().flatten();
        Ok(items.filter_map(|item| item.as_object().cloned().map(Self)).collect())
    }

    /// A value that the note cannot do without.
    pub fn require<T>(&self, key: &str, read: fn(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.with_context(|| format!("`{key}` is missing"))
    }

    pub fn nested(&self, key: &str) -> Result<Self> {
        Ok(Self(self.value(key)?.and_then(Value::as_object).cloned().unwrap_or_default()))
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        if let Some(value) = self.value(key)? {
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
        Regex::new(r"(?m)^[- \u{a0}]*(?:[A-Za-z_]+:[ \u{a0}]*)?").expect("the pattern is valid")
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

fn may_be_respelled(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(may_be_respelled),
        Value::Object(keys) => keys.values().any(may_be_respelled),
        other => other.is_number(),
    }
}

/// Reads YAML a second time, beside the values that it gave. A number that would not print as it
/// was written, such as `3.10` or `007`, becomes text.
struct AsWritten<T>(T);

impl<'de> DeserializeSeed<'de> for AsWritten<&mut Value> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Array(items) => yaml.deserialize_seq(AsWritten(items.iter_mut())),
            Value::Object(keys) => yaml.deserialize_map(AsWritten(keys.values_mut())),
            Value::Number(number) => {
                let (printed, written) = (number.to_string(), String::deserialize(yaml)?);
                if written != printed {
                    *self.0 = written.into();
                }
                Ok(())
            }
            _ => IgnoredAny::deserialize(yaml).map(drop),
        }
    }
}

impl<'de, 'a, T: Iterator<Item = &'a mut Value>> Visitor<'de> for AsWritten<T> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("what the first reading found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for value in self.0 {
            items.next_element_seed(AsWritten(value))?;
        }
        items.next_element::<IgnoredAny>().map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        for value in self.0 {
            entries.next_key::<IgnoredAny>()?;
            entries.next_value_seed(AsWritten(value))?;
        }
        entries.next_key::<IgnoredAny>().map(drop)
    }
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
    fn a_key_is_read_in_any_letter_case_but_not_in_two() {
        let read = fields("Approved:\u{a0}True\nSESSION: {Id: a}\nok: no\nOK: yes");
        assert_eq!(read.flag("approved").unwrap(), Some(true));
        assert_eq!(read.nested("session").unwrap().text("id").unwrap().unwrap(), "a");
        assert!(read.flag("ok").unwrap_err().to_string().contains("`ok` is written twice"));
        assert!(read.value("ok").is_err() && read.entries("ok").is_err());
        assert!(read.nested("ok").is_err());
    }

    #[test]
    fn empty_values_are_absent() {
        assert_eq!(fields("at:\nother: 1").time("at").unwrap(), None);
        assert_eq!(fields("at: ''").time("at").unwrap(), None);
        assert_eq!(fields("").flag("approved").unwrap(), None);
    }

    #[test]
    fn a_number_is_read_as_it_is_written() {
        let read = fields("a: 3.10\nb: [x, 007, 1e3, 0x1f, 7, ~]\nc: {d: 1.0}\ne: true");
        assert_eq!(read.text("a").unwrap().unwrap(), "3.10");
        assert_eq!(read.texts("b").unwrap(), ["x", "007", "1e3", "0x1f", "7"]);
        assert_eq!(read.nested("c").unwrap().text("d").unwrap().unwrap(), "1.0");
    }
}
