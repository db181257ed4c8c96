//! What `feedstock context` and `feedstock draft` print.

use std::borrow::Cow;

use serde_json::{Value, json};
use stillroom::{
    text::cut_middle,
    v1::{Dialogue, DraftTurnResponse, GetTurnContextResponse},
};

use crate::output::{Report, json, layout::Page, words};

const ANSWER_BYTES: usize = 4000;

impl Report for GetTurnContextResponse {
    fn json(&self) -> Value {
        let prior = |(turn, back): (&Dialogue, usize)| {
            let turn = json!({
                "offset": -back.cast_signed(),
                "user_input": turn.user,
                "agent_response": answer(turn),
            });
            json::without_empty(turn, &["agent_response"])
        };
        let steps_back = (1..=self.earlier.len()).rev();
        json!({
            "feedstock_id": self.id,
            "target_user_input": self.user,
            "prior_turns": self.earlier.iter().zip(steps_back).map(prior).collect::<Value>(),
        })
    }

    fn text(&self, page: &mut Page) {
        for turn in &self.earlier {
            page.section("User", &turn.user);
            page.section("Assistant", &answer(turn));
            page.gap();
        }
        page.section(&format!("User, in {}", words::short_id(&self.id)), &self.user);
    }
}

fn answer(turn: &Dialogue) -> Cow<'_, str> {
    cut_middle(turn.assistant(), ANSWER_BYTES)
}

impl Report for DraftTurnResponse {
    fn json(&self) -> Value {
        json!({ "drawn": true, "feedstock_id": self.id })
    }

    fn text(&self, page: &mut Page) {
        page.say(format!("Saved the summary of {}.", words::short_id(&self.id)));
    }
}
