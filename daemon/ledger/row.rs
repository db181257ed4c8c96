//! A row of the ledger: one JSON object, whose keys keep their order and may be anyone's.

use std::{borrow::Cow, path::Path};

use chrono::{NaiveDateTime, Timelike};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use stillroom::{agents::Agent, spaced_json, text::BOM};

use super::skills::Invocation;
use crate::{
    digest,
    redact::redact,
    store::ledger::rows::{Indexed, Span},
};

const TIME_FORMAT: &str = "%Y-%m-%d %H:%M";

/// What a derived row has.
const USUAL_KEYS: usize = 18;

/// Why a line is no row, in the words of ag-ledger's warnings.
pub const INVALID_JSON: &str = "invalid JSON";
const NO_TIME: &str = "entry without valid time";
const INVALID_TIME: &str = "entry with invalid time";

#[derive(Clone, Debug)]
pub struct Row {
    /// So few that a search beats hashing.
    fields: Vec<(Cow<'static, str>, Value)>,
    /// Local wall-clock time.
    pub time: NaiveDateTime,
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields.iter().map(|(key, value)| (key, value)))
    }
}

/// The parts of a turn. In the files they are `session_start`, `notable_change` and `session_end`,
/// as ag-ledger named them, although each turn has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Start,
    Notable,
    End,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "session_start",
            Self::Notable => "notable_change",
            Self::End => "session_end",
        }
    }
}

impl Row {
    pub fn new(time: NaiveDateTime, workspace: &str, session: &str, message: &str) -> Self {
        let row = Self { fields: Vec::with_capacity(USUAL_KEYS), time };
        row.with("time", padded(time))
            .with("workspace", workspace)
            .with("session", session)
            .with("msg", message)
    }

    pub fn parse(line: &[u8]) -> Result<Self, &'static str> {
        let line = line.strip_prefix(BOM.as_bytes()).unwrap_or(line);
        let line = str::from_utf8(line).map_err(|_| INVALID_JSON)?;
        let fields: IndexMap<String, Value, RandomState> =
            serde_json::from_str(line).map_err(|_| INVALID_JSON)?;
        let time = fields.get("time").and_then(Value::as_str).ok_or(NO_TIME)?;
        let time =
            NaiveDateTime::parse_from_str(time.trim(), TIME_FORMAT).map_err(|_| INVALID_TIME)?;
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Ok(Self { fields, time })
    }

    /// Sets a key. An absent value is left out, never written as `null`.
    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        match (value.into(), self.fields.iter_mut().find(|(name, _)| name == key)) {
            (Value::Null, _) => {}
            (value, Some((_, old))) => *old = value,
            (value, None) => self.fields.push((key.into(), value)),
        }
        self
    }

    /// Another program may have written it, or we may have before a pattern was added.
    pub fn redacted(mut self) -> Self {
        for (key, value) in &mut self.fields {
            if let ("msg" | "request", Value::String(text)) = (&**key, value)
                && let Cow::Owned(clean) = redact(text)
            {
                *text = clean;
            }
        }
        self
    }

    pub fn with_skills(self, invocation: Option<&Invocation>) -> Self {
        let Some(Invocation { skills, trigger }) = invocation else { return self };
        self.with("invoked_skill", skills.first().cloned())
            .with("invoked_skills", skills.clone())
            .with("invocation_trigger", trigger.name())
    }

    /// The row in the day files' style, without a line break.
    pub fn line(&self) -> String {
        spaced_json::to_string(self)
    }

    pub fn padded_time(&self) -> String {
        padded(self.time)
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.fields.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.get(key)?.as_i64()
    }

    pub fn skills(&self) -> Vec<String> {
        let listed = self.get("invoked_skills").and_then(Value::as_array).into_iter().flatten();
        let mut skills: Vec<_> = listed.filter_map(Value::as_str).collect();
        skills.extend(self.text("invoked_skill").filter(|first| !skills.contains(first)));
        skills.into_iter().map(str::to_owned).collect()
    }

    /// ag-ledger derived rows from one agent alone, and did not say so.
    pub fn agent(&self) -> Option<Agent> {
        match self.text("agent") {
            Some(name) => name.parse().ok(),
            None => self.text("source_key").map(|_| Agent::OF_AG_LEDGER),
        }
    }

    /// What recognises a row that we derived, whatever became of its log or of the time zone.
    ///
    /// A turn has one start row, so that goes by the request. A turn's id also holds
    /// across forks, which copy turns into another session.
    pub fn identity(&self) -> Option<i64> {
        let (kind, scope) =
            (self.text("entry_kind")?, self.text("source_turn_id").or(self.text("session"))?);
        let (time, text) = match self.text("request_time") {
            Some(time) => (time, ""),
            None => (self.text("source_time")?, self.text("msg")?),
        };
        // A day's rows share their first bits, so that adding them touches few pages of the index.
        let day = crc32fast::hash(time.split('T').next()?.as_bytes());
        let own = digest::number([scope, kind, time, text].join("\0"));
        Some((i64::from(day) << 48) | (own & 0xffff_ffff_ffff))
    }

    pub fn source_log(&self) -> Option<i64> {
        self.text("source_key")
            .and(self.text("source_path"))
            .map(|path| log_number(Path::new(path)))
    }

    pub fn indexed(&self, line: i64, span: Span) -> Indexed {
        let text = |key| self.text(key).map(str::to_owned);
        Indexed {
            line,
            span,
            problem: None,
            time: Some(self.padded_time()),
            session: text("session"),
            workspace: text("workspace"),
            kind: text("entry_kind").or(Some("manual".to_owned())),
            agent: self.agent(),
            mode: text("mode"),
            parent: text("parent_session_id"),
            skills: self.skills(),
            identity: self.identity(),
            source_log: self.source_log(),
            source_line: self.number("source_line"),
        }
    }
}

/// As [`TIME_FORMAT`] says, without the cost of reading that for every row.
pub fn padded(time: NaiveDateTime) -> String {
    format!("{} {:02}:{:02}", time.date(), time.hour(), time.minute())
}

/// A log's file name, which survives moving and compressing it.
pub fn log_name(path: &Path) -> &[u8] {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.strip_suffix(b".zst").unwrap_or(name)
}

pub fn log_number(path: &Path) -> i64 {
    digest::number(log_name(path))
}

/// One line of at most `limit` characters, cut as ag-ledger does.
pub fn cut(text: &str, limit: usize) -> String {
    let is_space =
        |character: char| character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character);
    let (mut line, mut length) = (String::with_capacity(text.len().min(2 * limit)), 0);
    for word in text.split(is_space).filter(|word| !word.is_empty()) {
        let space = if line.is_empty() { "" } else { " " };
        line.extend([space, word]);
        length += space.len() + word.chars().count();
        if length > limit {
            break;
        }
    }
    if length <= limit {
        return line;
    }
    let kept = line.char_indices().nth(limit - 3).map_or(0, |(at, _)| at);
    line.truncate(line[..kept].trim_end().len());
    line + "..."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_counts_characters_and_drops_a_trailing_space() {
        assert_eq!(cut(" a\u{1c}\n b ", 3), "a b");
        assert_eq!(cut("金額は 整数です", 7), "金額は...");
    }

    #[test]
    fn a_foreign_row_keeps_its_keys_and_takes_our_style() {
        let row = Row::parse("\u{feff}{\"z\":[1,\"é\"],\"time\":\"2026-3-5 9:07\"}\r\n".as_bytes())
            .unwrap();
        assert_eq!(row.line(), r#"{"z": [1, "\u00e9"], "time": "2026-3-5 9:07"}"#);
        assert_eq!(row.padded_time(), "2026-03-05 09:07");
    }

    #[test]
    fn each_kind_of_bad_line_is_named() {
        let problems = ["[1]", r#"{"time": 1}"#, r#"{"time": "noon"}"#]
            .map(|line| Row::parse(line.as_bytes()).unwrap_err());
        assert_eq!(problems, [INVALID_JSON, NO_TIME, INVALID_TIME]);
    }
}
