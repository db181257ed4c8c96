//! The keys of the config's plain tables: knowbrew's, each one optional, and ours.

use std::{num::NonZero, path::PathBuf, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use stillroom::agents::Agent;

/// An empty model or effort means the backend's own default.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Llm {
    pub backend: Option<Backend>,
    pub draw_draft_model: String,
    pub draw_extract_model: String,
    pub brew_model: String,
    /// If absent, `brew_model`.
    pub distill_model: Option<String>,
    pub draw_draft_effort: String,
    pub draw_extract_effort: String,
    pub brew_effort: String,
    pub distill_effort: String,
    #[serde(deserialize_with = "positive_duration")]
    pub timeout: Duration,
    /// 0 means no cap.
    pub daily_tokens: u64,
}

impl Default for Llm {
    fn default() -> Self {
        Self {
            backend: None,
            draw_draft_model: String::new(),
            draw_extract_model: String::new(),
            brew_model: String::new(),
            distill_model: None,
            draw_draft_effort: String::new(),
            draw_extract_effort: String::new(),
            brew_effort: String::new(),
            // Not knowbrew's "high": many models refuse a request that names an effort.
            distill_effort: String::new(),
            timeout: Duration::from_mins(5),
            daily_tokens: 1_000_000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    ClaudeCli,
    CodexCli,
    Api,
    Ollama,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Draw {
    pub concurrency: NonZero<usize>,
    pub context_turns: usize,
    pub max_context_turns: usize,
    pub auto: bool,
}

impl Default for Draw {
    fn default() -> Self {
        let concurrency = const { NonZero::new(5).unwrap() };
        Self { concurrency, context_turns: 3, max_context_turns: 20, auto: false }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    pub max_tokens: NonZero<u32>,
    pub on_start: bool,
    pub on_prompt: bool,
    pub on_file: bool,
    pub after_compaction: bool,
    pub open_work: bool,
    pub review_reminder: bool,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            max_tokens: const { NonZero::new(2000).unwrap() },
            on_start: true,
            on_prompt: true,
            on_file: true,
            after_compaction: true,
            open_work: true,
            review_reminder: true,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Index {
    pub archive: bool,
}

impl Default for Index {
    fn default() -> Self {
        Self { archive: true }
    }
}

/// The agent that bootstraps a wiki and captures sessions into it.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Almanac {
    /// If empty, `llm.brew_model`.
    pub model: String,
    #[serde(deserialize_with = "positive_duration")]
    pub timeout: Duration,
    /// How long a session is quiet before it counts as ended, if no hook reports its end.
    #[serde(deserialize_with = "positive_duration")]
    pub idle: Duration,
}

impl Default for Almanac {
    fn default() -> Self {
        let half_an_hour = Duration::from_mins(30);
        Self { model: String::new(), timeout: half_an_hour, idle: half_an_hour }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ledger {
    pub skill_dirs: Option<Vec<PathBuf>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub fusion: Fusion,
}

/// How a hybrid search joins its two rankings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fusion {
    /// A weighted sum of the scores.
    #[default]
    Score,
    /// knowbrew's reciprocal rank fusion.
    Rrf,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceKeys {
    pub agent: Agent,
    pub parser: Option<Agent>,
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    /// The form that early knowbrew releases wrote.
    pub path: Option<PathBuf>,
}

pub fn positive_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let duration = humantime::parse_duration(&String::deserialize(deserializer)?).ok();
    let positive = duration.filter(|duration| !duration.is_zero());
    positive
        .ok_or_else(|| D::Error::custom(r#"expected a positive duration such as "90s" or "5m""#))
}
