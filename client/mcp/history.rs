//! Turns, sessions and search results as an agent is given them: without what only a screen or a
//! script could use. Pure.

use serde_json::{Value, json};
use stillroom::v1::{
    ExplainPathResponse, GetSessionResponse, SearchHit, SearchResponse, Turn, search_hit::Record,
};

use crate::{
    compat::Tool,
    history::{sessions::in_order, show::TurnPages},
    output::{Report, json, words},
    query::Hit,
};

/// The turns on a page of a session's outline.
pub const OUTLINE_TURNS: u32 = 30;

/// Keeps the first hit, and then as many as fit in `budget` bytes.
pub fn results(reply: &SearchResponse, budget: usize) -> Value {
    let mut spent = 0;
    let fitting = reply.hits.iter().map(hit).take_while(|hit| {
        let is_first = spent == 0;
        spent += hit.to_string().len();
        is_first || spent <= budget
    });
    let results: Vec<_> = fitting.collect();
    let has_more = (results.len() as u64) < reply.total;
    lean(
        json!({ "results": results, "total": reply.total, "has_more": has_more, "warnings": reply.warnings }),
        &[],
    )
}

fn hit(hit: &SearchHit) -> Value {
    let mut value = hit.json();
    if let Some(Record::Turn(found)) = &hit.record {
        value["repo"] = found.turn.as_ref().map(words::place).into();
    }
    lean(value, &["highlights", "matched", "types", "path"])
}

/// One page of all that happened in it.
pub fn turn(turn: &Turn, page: u32) -> Value {
    let pages = TurnPages { turns: Vec::new(), page, tool: Tool::Stillroom };
    // The last page is far off, and the answer is what is most often wanted.
    let answer =
        turn.dialogue.as_ref().filter(|_| page == 1 && turn.pages > 1).map(|it| it.assistant());
    let head = json!({
        "id": turn.id,
        "timestamp": json::timestamp(turn.time),
        "agent": words::agent(turn.agent()),
        "session": turn.session,
        "repo": words::place(turn),
        "summary": turn.summary,
        "assistant_final": answer,
    });
    let mut whole = json::merged(head, pages.additions(turn));
    for side in ["before", "after"] {
        lean_each(&mut whole, side, &["turn_id", "session", "agent", "repo", "branch"]);
    }
    lean(whole, &["input_tokens", "output_tokens"])
}

/// One page of its outline. The reply has one turn more than that, if there is one.
pub fn session(reply: &GetSessionResponse, page: u32) -> Value {
    let line = |turn: &Turn| {
        let dialogue = turn.dialogue.clone().unwrap_or_default();
        let line = json!({
            "id": turn.id,
            "timestamp": json::timestamp(turn.time),
            "rewound": turn.rewound,
            "user": dialogue.user,
            "assistant_final": dialogue.assistant,
        });
        lean(line, &[])
    };
    let outline = json!({
        "turns": in_order(reply).take(OUTLINE_TURNS as usize).map(line).collect::<Value>(),
        "delegated": reply.delegated.as_ref().map(|it| json!({ "prompt": it.user, "assistant_final": it.assistant })),
        "page": page,
        "has_more": in_order(reply).count() > OUTLINE_TURNS as usize,
    });
    lean(json::merged(json!(reply.session), outline), &["input_tokens", "output_tokens"])
}

pub fn why(reply: &ExplainPathResponse) -> Value {
    let mut whole = reply.json();
    lean_each(&mut whole, "turns", &["turn_id", "repo", "basis"]);
    whole
}

fn lean_each(object: &mut Value, list: &str, useless: &[&str]) {
    for item in object.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
        *item = lean(item.take(), useless);
    }
}

/// Drops the `useless` keys, and those whose value is empty, false or the default.
fn lean(mut object: Value, useless: &[&str]) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| match key.as_str() {
            "results" | "turns" | "has_more" => true,
            "started_by" => value != "person",
            key => !useless.contains(&key) && !json::is_empty(value) && value != false,
        });
    }
    object
}
