//! What spans features: a session's context, a file's history, a recap, search across all kinds,
//! the counts, and `forget`. None of it asks a language model.
//!
//! Context reaches an agent unasked, so it holds only active claims, and documents that rest on
//! nothing else.

pub mod checkouts;
pub mod forget;
pub mod inject;
pub mod recap;
pub mod search;
mod sentences;
pub mod sessions;
pub mod stats;
pub mod why;
mod wrapper;

use std::path::Path;

use anyhow::Result;
use chrono::Utc;

use self::inject::opening;
use crate::{fault::Warning, knowledge::Knowledge, store::history::turns::StoredTurn};

const BYTES_PER_TOKEN: usize = 4;
/// Claude Code and Codex replace hook output of over 10,000 bytes with a preview of it.
const HOOK_BYTES: usize = 9_500;

pub struct Budget {
    pub max_tokens: u32,
    pub for_hook: bool,
}

pub struct Context {
    /// Empty when there is nothing to give.
    pub text: String,
    pub warnings: Vec<Warning>,
}

/// The approved knowledge for a session that starts in `cwd`. The agent knows us as `program`.
pub async fn context(
    knowledge: &Knowledge,
    cwd: &Path,
    budget: Budget,
    program: &str,
) -> Result<Context> {
    let (view, exported) =
        tokio::try_join!(knowledge.view(cwd, false), knowledge.exported(cwd, None))?;
    let budget = budget.bytes();
    let opening = view.opening(budget, &exported).await?;
    let (text, _) =
        opening::render(&opening::sections(&opening, budget, Utc::now()), budget, program);
    Ok(Context { text, warnings: opening.warnings })
}

impl Budget {
    fn bytes(&self) -> usize {
        let asked = (self.max_tokens as usize).saturating_mul(BYTES_PER_TOKEN);
        if self.for_hook { asked.min(HOOK_BYTES - opening::OUTSIDE_BUDGET) } else { asked }
    }
}

/// Cuts a turn down to what was asked and answered, each in about so many bytes.
fn abridge(turn: &mut StoredTurn, request_bytes: usize, answer_bytes: usize) {
    turn.prompt = sentences::both_ends(&turn.prompt, request_bytes).into_owned();
    turn.answer = turn
        .answer
        .as_deref()
        .map(|answer| sentences::both_ends(answer, answer_bytes).into_owned());
    turn.inputs.clear();
}
