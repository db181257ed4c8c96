//! `session list` and `session show`.

use std::borrow::Cow;

use serde_json::{Value, json};
use stillroom::v1::{Dialogue, GetSessionResponse, ListSessionsResponse, Session, Turn, Warning};

use super::turns;
use crate::output::{
    Report, json,
    layout::{Page, accent, dim, plain},
    words,
};

pub struct SessionList {
    pub reply: ListSessionsResponse,
    pub has_more: bool,
}

impl Report for SessionList {
    fn json(&self) -> Value {
        let list = json!({
            "sessions": self.reply.sessions.iter().map(session).collect::<Value>(),
            "has_more": self.has_more,
            "warnings": json::warnings(&self.reply.warnings),
        });
        json::without_empty(list, &["warnings"])
    }

    fn text(&self, page: &mut Page) {
        if self.reply.sessions.is_empty() {
            page.say("No sessions found.");
            return page.hint("`stillroom status` shows where logs are looked for.");
        }
        let rows = self.reply.sessions.iter().map(|session| {
            [
                accent(words::short_session(&session.id)),
                plain(words::ago(session.last_turn_at.or(session.started_at))),
                plain(words::agent(session.agent())),
                plain(session.turn_count.to_string()),
                plain(words::base_name(&session.cwd)),
            ]
        });
        let header = ["session", "last active", "agent", "turns", "folder"].map(dim);
        page.table([header].into_iter().chain(rows));
        let more = if self.has_more { "Raise --limit for more. " } else { "" };
        page.hint(format!("{more}Read one with `stillroom session show ID`."));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.reply.warnings)
    }
}

impl Report for GetSessionResponse {
    fn json(&self) -> Value {
        let mut reply = self.session.as_ref().map_or_else(|| json!({}), session);
        reply["turns"] = self.turns.iter().map(turn).collect();
        if let Some(task) = &self.delegated {
            reply["delegated"] = json!({
                "prompt": json::text_or_null(&task.user),
                "assistant_final": task.assistant,
                "files_edited": task.files_edited,
            });
        }
        reply
    }

    fn text(&self, page: &mut Page) {
        if let Some(session) = &self.session {
            page.fields([
                ("session", session.id.clone()),
                ("agent", words::agent(session.agent()).into()),
                ("folder", session.cwd.clone()),
                ("parent", session.parent().into()),
            ]);
        }
        let folder = self.session.as_ref().map_or("", |session| session.cwd.as_str());
        if let Some(task) = &self.delegated {
            page.gap();
            exchange(page, "Delegated task", task, folder);
        } else if self.turns.is_empty() {
            page.hint("This session has no finished turn.");
        }
        for turn in &self.turns {
            page.gap();
            turns::heading(page, turn);
            match &turn.dialogue {
                Some(dialogue) => exchange(page, "User", dialogue, folder),
                None => page.section("Summary", &turn.summary),
            }
        }
    }
}

fn session(session: &Session) -> Value {
    json!({
        "session": session.id,
        "agent": words::agent(session.agent()),
        "cwd": session.cwd,
        "parent_session": session.parent,
        "turn_count": session.turn_count,
        "started_at": json::timestamp(session.started_at),
        "last_turn_at": json::timestamp(session.last_turn_at),
    })
}

fn turn(turn: &Turn) -> Value {
    let absent = Dialogue::default();
    let dialogue = turn.dialogue.as_ref().unwrap_or(&absent);
    let entry = json!({
        "id": turn.id,
        "timestamp": json::timestamp(turn.time),
        "user": dialogue.user,
        "assistant_final": dialogue.assistant,
        "files_edited": dialogue.files_edited,
        "turn_id": turn.turn_id,
        "commands": dialogue.commands,
        "branch": turn.branch,
        "repo": turn.repo,
        "in_turn_input": dialogue.in_turn_input,
    });
    json::without_empty(entry, &["in_turn_input"])
}

fn exchange(page: &mut Page, opening: &str, dialogue: &Dialogue, folder: &str) {
    page.section(opening, &dialogue.user);
    page.section("User, during the turn", &dialogue.in_turn_input.join("\n"));
    page.section("Assistant", dialogue.assistant());
    page.section("Files edited", &words::files(&dialogue.files_edited, folder));
}
