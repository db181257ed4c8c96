//! `session list` and `session show`.

use std::borrow::Cow;

use anyhow::Result;
use clap::Subcommand;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::v1::{
    Dialogue, GetSessionRequest, GetSessionResponse, ListSessionsRequest, ListSessionsResponse,
    Turn, Warning,
};

use super::turn::{self, TurnView};
use crate::{
    client::Client,
    daemon::status::explain_if_no_logs,
    output::{
        Report, json,
        layout::{Page, accent, dim, plain},
        words,
    },
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List sessions, the most recently active first
    #[command(after_help = "Example: stillroom session list --limit 5")]
    List {
        /// The most sessions to list; 0 means all [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Print a session's turns
    #[command(after_help = "Example: stillroom session show 1a2b3c4d")]
    Show {
        /// A session id, or the start of one
        id: String,
    },
}

/// About a screenful.
const SESSIONS_FOR_PEOPLE: u32 = 20;

const TURNS_PER_REQUEST: u32 = 200;

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::List { limit } => list(client, limit).await,
        Command::Show { id } => show(client, id).await,
    }
}

async fn list(client: &Client, limit: Option<u32>) -> Result<()> {
    let default = if client.printer.is_for_people() { SESSIONS_FOR_PEOPLE } else { 0 };
    let limit = limit.unwrap_or(default);
    // One more than is shown tells whether there are more.
    let request =
        ListSessionsRequest { limit: if limit == 0 { 0 } else { limit.saturating_add(1) } };
    let connection = client.connect().await?;
    let mut reply = connection.history().list_sessions(request).await?.into_inner();

    let has_more = limit > 0 && reply.sessions.len() > limit as usize;
    if has_more {
        reply.sessions.pop();
    }
    let is_empty = reply.sessions.is_empty();
    client.printer.print(&SessionList { reply, has_more })?;
    if is_empty {
        explain_if_no_logs(client, &connection).await?;
    }
    Ok(())
}

pub async fn show(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    let mut request = GetSessionRequest { id, offset: 0, limit: TURNS_PER_REQUEST };
    let mut whole = history.get_session(request.clone()).await?.into_inner();
    // A short page is the last one.
    while whole.turns.len() + whole.automatic_turns.len()
        == (request.offset + request.limit) as usize
    {
        request.offset += request.limit;
        let next = history.get_session(request.clone()).await?.into_inner();
        whole.turns.extend(next.turns);
        whole.automatic_turns.extend(next.automatic_turns);
    }
    client.printer.print(&whole)
}

struct SessionList {
    reply: ListSessionsResponse,
    has_more: bool,
}

impl Report for SessionList {
    fn json(&self) -> Value {
        let list = json!({
            "sessions": self.reply.sessions,
            "has_more": self.has_more,
            "warnings": self.reply.warnings,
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
        let mut reply = json!(self.session);
        reply["turns"] = json!(Vec::from_iter(self.turns.iter().map(TurnView::of)));
        if !self.automatic_turns.is_empty() {
            reply["automatic_turns"] =
                self.automatic_turns.iter().map(|it| json!(TurnView::of(it))).collect();
        }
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
                ("title", session.title.clone()),
                ("agent", words::agent(session.agent()).into()),
                ("folder", session.cwd.clone()),
                ("parent", session.parent().into()),
            ]);
        }
        let folder = self.session.as_ref().map_or("", |session| session.cwd.as_str());
        if let Some(task) = &self.delegated {
            page.gap();
            exchange(page, "Delegated task", task, folder);
        } else if self.turns.is_empty() && self.automatic_turns.is_empty() {
            page.hint("This session has no finished turn.");
        }
        let time = |turn: &Turn| turn.time.map(|it| (it.seconds, it.nanos));
        for turn in self.turns.iter().merge_by(&self.automatic_turns, |a, b| time(a) <= time(b)) {
            page.gap();
            turn::heading(page, turn);
            match &turn.dialogue {
                Some(dialogue) if turn.started_by == "person" => {
                    exchange(page, "User", dialogue, folder)
                }
                Some(dialogue) => exchange(page, "Automatic message", dialogue, folder),
                None => page.section("Summary", &turn.summary),
            }
        }
    }
}

fn exchange(page: &mut Page, opening: &str, dialogue: &Dialogue, folder: &str) {
    page.section(opening, &dialogue.user);
    page.section("User, during the turn", &dialogue.in_turn_input.join("\n"));
    page.section("Assistant", dialogue.assistant());
    page.section("Files edited", &words::files(&dialogue.files_edited, folder));
}
