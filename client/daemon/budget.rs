//! The token budget: its part of `status`, and what `resume` prints.

use indicatif::HumanCount;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{Budget, ResumeResponse, budget::Pause},
};

use crate::output::{
    Report,
    layout::{Page, alert},
    words,
};

pub fn json(budget: &Budget) -> Value {
    let mut whole = json!(budget);
    whole["spent_today"] = spent(budget).into();
    whole
}

pub fn summary(budget: &Budget) -> String {
    let spent = HumanCount(spent(budget));
    match budget.daily_tokens {
        0 => format!("{spent} tokens spent today, with no cap"),
        cap => format!("{spent} of {} tokens spent today", HumanCount(cap)),
    }
}

/// Prints the usage-limit pauses and the parked turns, if there are any.
pub fn print_pauses(budget: &Budget, page: &mut Page) {
    for pause in &budget.pauses {
        page.gap();
        page.line([alert(describe_pause(pause))]);
        page.block(&pause.reason);
    }
    if let Some(newest) = budget.parked.first() {
        page.gap();
        page.line([alert(format!("{} parked", counted(budget.parked.len() as u64, "turn")))]);
        page.block(&format!("{}: {}", words::short_id(&newest.feedstock_id), newest.reason));
    }
    if budget.pauses.len() + budget.parked.len() > 0 {
        page.hint("`stillroom resume` lets the next run try again.");
    }
}

pub fn describe_pause(pause: &Pause) -> String {
    format!("{} is paused until {}", pause.backend, words::local_time(pause.until))
}

pub fn spent(budget: &Budget) -> u64 {
    budget.today.iter().map(|stage| stage.tokens).sum()
}

impl Report for ResumeResponse {
    fn json(&self) -> Value {
        json!(self)
    }

    fn text(&self, page: &mut Page) {
        page.say(match (self.pauses_lifted, self.turns_unparked) {
            (0, 0) => "Nothing was paused or parked.".to_owned(),
            (pauses, turns) => {
                let (pauses, turns) = (counted(pauses, "pause"), counted(turns, "turn"));
                format!("Lifted {pauses} and unparked {turns}.")
            }
        });
    }
}
