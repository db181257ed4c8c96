//! The five questions that we ask a model, and the shapes of their answers.
//!
//! An answer is only known to have its shape. Whether its ids exist and its quotes were
//! said is for the caller to check.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::schema::{choice, list, nullable, object, text};

/// The input of one call. Its fields become the user message, beside `task`.
pub trait Task: Serialize + Sync {
    type Answer: DeserializeOwned;

    const NAME: &str;
    const STAGE: Stage;
    /// The system message.
    const PROMPT: &str;

    /// The JSON schema of the answer.
    fn schema() -> Value;
}

/// A step that has its own model and effort in the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Draft,
    Extract,
    Brew,
    Distill,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Draft, Self::Extract, Self::Brew, Self::Distill];

    pub fn name(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Extract => "extract",
            Self::Brew => "brew",
            Self::Distill => "distill",
        }
    }
}

/// Summarises turns, and says which kinds of knowledge each may hold.
#[derive(Debug, Serialize)]
pub struct Draft {
    pub types: Vec<Term>,
    pub turns: Vec<Turn>,
}

#[derive(Debug, Deserialize)]
pub struct DraftAnswer {
    pub turns: Vec<Drafted>,
    /// The turns that the model asks to see again, with more of what came before them.
    pub unresolved: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
pub struct Drafted {
    pub id: String,
    pub summary: String,
    pub types: Vec<String>,
}

impl Task for Draft {
    type Answer = DraftAnswer;

    const NAME: &str = "draft";
    const STAGE: Stage = Stage::Draft;
    const PROMPT: &str = include_str!("../../prompts/draft.md");

    fn schema() -> Value {
        let turn = object([("id", text()), ("summary", text()), ("types", list(text()))]);
        object([("turns", list(turn)), ("unresolved", nullable(list(text())))])
    }
}

/// Draws claims from sessions of one repository.
#[derive(Debug, Serialize)]
pub struct Extract {
    pub types: Vec<Term>,
    pub subjects: Vec<Term>,
    /// The user's writing guides.
    pub guides: Vec<String>,
    pub guidance: Vec<GuidanceFile>,
    /// Short messages that the user typed in earlier sessions, oldest first.
    pub asked_before: Vec<String>,
    pub turns: Vec<Turn>,
}

/// A file in which the repository instructs agents.
#[derive(Clone, Debug, Serialize)]
pub struct GuidanceFile {
    pub file: String,
    pub text: String,
}

#[derive(Debug, Deserialize)]
pub struct ExtractAnswer {
    pub knowledge: Vec<Extracted>,
    /// The turns that the model asks to see again, with more of what came before them.
    pub unresolved: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Extracted {
    pub turn: String,
    pub r#type: String,
    pub subject: Option<String>,
    pub statement: String,
    pub rationale: Option<String>,
    pub quote: String,
    /// What an agent would do wrong without the claim.
    pub mistake: Option<String>,
    /// What a person might type when the claim matters.
    pub when: Option<Vec<String>>,
    /// The paths and identifiers that the repository must have for the claim to hold.
    pub names: Option<Vec<String>>,
}

impl Task for Extract {
    type Answer = ExtractAnswer;

    const NAME: &str = "extract";
    const STAGE: Stage = Stage::Extract;
    const PROMPT: &str = include_str!("../../prompts/extract.md");

    fn schema() -> Value {
        // Models write fields in schema order, so the evidence and the test come before the claim.
        let claim = object([
            ("turn", text()),
            ("quote", text()),
            ("mistake", text()),
            ("type", text()),
            ("subject", nullable(text())),
            ("statement", text()),
            ("rationale", nullable(text())),
            ("when", list(text())),
            ("names", list(text())),
        ]);
        object([("knowledge", list(claim)), ("unresolved", nullable(list(text())))])
    }
}

/// Relates one subject's new claims to those it already has.
#[derive(Debug, Serialize)]
pub struct Brew {
    pub types: Vec<Term>,
    pub guides: Vec<String>,
    pub subject: Term,
    pub heads: Vec<Claim>,
    pub rejected: Vec<Claim>,
    /// Oldest first.
    pub inputs: Vec<Claim>,
}

#[derive(Debug, Deserialize)]
pub struct BrewAnswer {
    pub actions: Vec<Action>,
}

#[derive(Debug, Deserialize)]
pub struct Action {
    pub id: String,
    pub kind: ActionKind,
    pub target: Option<String>,
    /// The merged claim, for [`ActionKind::Complements`].
    pub draft: Option<Merged>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionKind {
    Discard,
    New,
    Equivalent,
    Complements,
    Conflicts,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Merged {
    pub r#type: Option<String>,
    pub statement: String,
    pub rationale: Option<String>,
}

impl Task for Brew {
    type Answer = BrewAnswer;

    const NAME: &str = "brew";
    const STAGE: Stage = Stage::Brew;
    const PROMPT: &str = include_str!("../../prompts/brew.md");

    fn schema() -> Value {
        let merged =
            object([("type", text()), ("statement", text()), ("rationale", nullable(text()))]);
        let action = object([
            ("id", text()),
            ("kind", choice(&["discard", "new", "equivalent", "complements", "conflicts"])),
            ("target", nullable(text())),
            ("draft", nullable(merged)),
        ]);
        object([("actions", list(action))])
    }
}

/// Picks the claims that belong in a document.
#[derive(Debug, Serialize)]
pub struct Select {
    pub template: Template,
    pub subject: Term,
    pub knowledge: Vec<Claim>,
}

#[derive(Debug, Deserialize)]
pub struct SelectAnswer {
    pub ids: Vec<String>,
}

impl Task for Select {
    type Answer = SelectAnswer;

    const NAME: &str = "select";
    const STAGE: Stage = Stage::Distill;
    const PROMPT: &str = include_str!("../../prompts/select.md");

    fn schema() -> Value {
        object([("ids", list(text()))])
    }
}

/// Writes a document from claims.
#[derive(Debug, Serialize)]
pub struct Generate {
    pub guides: Vec<String>,
    pub template: Template,
    pub subject: Term,
    /// Set when the claims are too many for one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Position>,
    pub knowledge: Vec<Claim>,
}

/// Which of a document's parts a call writes, counted from 1.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Position {
    pub number: usize,
    pub of: usize,
}

#[derive(Debug, Deserialize)]
pub struct GenerateAnswer {
    pub body: String,
    /// The claims that the body draws on.
    pub ids: Vec<String>,
}

impl Task for Generate {
    type Answer = GenerateAnswer;

    const NAME: &str = "generate";
    const STAGE: Stage = Stage::Distill;
    const PROMPT: &str = include_str!("../../prompts/generate.md");

    fn schema() -> Value {
        object([("body", text()), ("ids", list(text()))])
    }
}

/// A turn as a model sees it. The caller has cut its text to size.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Turn {
    pub id: String,
    /// Counts the sessions of a call from 1.
    pub session: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<NaiveDate>,
    /// The subject that matches the turn's repository.
    pub subject: Option<String>,
    /// The turns just before, oldest first, for resolving "yes, do that". Left empty where the
    /// previous turn of the same call is the one that it follows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Exchange>,
    pub user: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<FailedCall>,
    /// Empty if the agent never answered.
    pub assistant: String,
    /// The first lines of their messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FailedCall {
    /// The command, or the tool's name.
    pub call: String,
    pub error: String,
    /// What the agent said next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// The first command after it that did not fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_command: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    pub user: String,
    pub assistant: String,
}

/// A type or a subject, as the vault defines it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Term {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excludes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Claim {
    pub id: String,
    pub r#type: String,
    pub statement: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rationale: Option<String>,
}

/// What a document is for, and how it is laid out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Template {
    pub name: String,
    pub description: String,
    pub purpose: String,
    pub readers: Vec<String>,
    pub covers: Vec<String>,
    pub excludes: Vec<String>,
    pub completion: Vec<String>,
    /// The template's body, with `{{subject}}` filled in.
    pub outline: String,
}
