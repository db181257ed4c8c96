//! What is handed back to an agent. This is on the path of a hook, so it waits for no model.
//!
//! Only active claims, and documents that rest on nothing else, ever get here.

mod page;
mod sections;

use std::path::Path;

use anyhow::Result;

use crate::{fault::Warning, knowledge::Knowledge};

const BYTES_PER_TOKEN: usize = 4;
/// Both agents replace a longer hook output with a preview of it.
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
    let (shelves, warnings) = knowledge.shelves_for(cwd).await?;
    Ok(Context { text: page::render(&sections::of(&shelves), budget.bytes(), program), warnings })
}

impl Budget {
    fn bytes(&self) -> usize {
        let asked = (self.max_tokens as usize).saturating_mul(BYTES_PER_TOKEN);
        if self.for_hook { asked.min(HOOK_BYTES - page::OUTSIDE_BUDGET) } else { asked }
    }
}
