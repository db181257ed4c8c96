//! `session list` and `session show`.

use std::{borrow::Cow, ops::RangeInclusive};

use anyhow::{Result, ensure};
use clap::Subcommand;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    text::counted,
    time::{self, Time},
    v1::{
        GetSessionRequest, GetSessionResponse, ListSessionsRequest, ListSessionsResponse, Session,
        Turn, Warning,
    },
};

use super::{
    resume,
    turn::{self, TurnView},
};
use crate::{
    client::Client,
    daemon::status::explain_if_no_logs,
    flags,
    output::{
        Report, json,
        layout::{Page, accent, blank, dim, plain, strong},
        words,
    },
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List sessions, the most recently active first
    #[command(after_help = "Example: stillroom session list --here --since 7d")]
    List(List),
    /// Print a session's outline and its turns
    #[command(after_help = "Example: stillroom session show 1a2b3c4d 3-5")]
    Show {
        /// A session id, or the start of one
        id: String,
        /// Only these turns, by their numbers in the outline (3, 3-5, 3-)
        #[arg(value_parser = turn_range)]
        range: Option<RangeInclusive<u32>>,
    },
    /// Go back into a session, in its folder; without a terminal, print the command
    #[command(after_help = "Example: stillroom session resume 1a2b3c4d")]
    Resume {
        /// A session id or a turn id, or the start of one
        id: String,
    },
}

// A doc comment here would replace the command's description.
#[derive(Debug, clap::Args)]
pub struct List {
    /// Words that a session must have; those with all in their title come first
    #[arg(value_name = "KEYWORD")]
    keywords: Vec<String>,
    /// Not before this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant)]
    since: Option<Time>,
    /// Not after this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = flags::last_instant)]
    until: Option<Time>,
    /// Only what belongs to this repository, or outside one to this folder
    #[arg(long)]
    here: bool,
    /// Only this agent
    #[arg(long)]
    agent: Option<Agent>,
    /// The most sessions to list; 0 means all [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

/// About a screenful.
const SESSIONS_FOR_PEOPLE: u32 = 20;
/// More turns would scroll the outline away, so they wait until a range asks for them.
const TURNS_FOR_PEOPLE: usize = 10;

const TURNS_PER_REQUEST: u32 = 200;

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::List(args) => list(client, args).await,
        Command::Show { id, range } => show(client, id, range).await,
        Command::Resume { id } => resume::run(client, id).await,
    }
}

fn turn_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Some(u32::MAX) } else { last.parse().ok() };
    let range = first.parse().ok().zip(last).map(|(first, last)| first..=last);
    let range = range.filter(|range| *range.start() > 0 && !range.is_empty());
    range.ok_or("expected a turn's number (3), or a range that counts from 1 (3-5, 3-)")
}

async fn list(client: &Client, args: List) -> Result<()> {
    flags::check_order(args.since, args.until)?;
    let is_for_people = client.printer.is_for_people();
    let limit = args.limit.unwrap_or(if is_for_people { SESSIONS_FOR_PEOPLE } else { 0 });
    let mut request = ListSessionsRequest {
        limit: 0,
        since: args.since.map(time::to_wire),
        until: args.until.map(time::to_wire),
        here: if args.here { client.cwd() } else { String::new() },
        agent: args.agent.map_or(0, Into::into),
        keywords: args
            .keywords
            .iter()
            .flat_map(|it| it.split_whitespace())
            .map(Into::into)
            .collect(),
        without_subagents: false,
    };
    let is_filtered = request != ListSessionsRequest::default();
    // One more than is shown tells whether there are more.
    request.limit = if limit == 0 { 0 } else { limit.saturating_add(1) };
    request.without_subagents = is_for_people;
    let connection = client.connect().await?;
    let mut reply = connection.history().list_sessions(request).await?.into_inner();

    let has_more = limit > 0 && reply.sessions.len() > limit as usize;
    if has_more {
        reply.sessions.pop();
    }
    let is_empty = reply.sessions.is_empty();
    client.printer.print(&SessionList { reply, has_more, is_filtered })?;
    if is_empty {
        explain_if_no_logs(client, &connection).await?;
    }
    Ok(())
}

pub async fn show(client: &Client, id: String, range: Option<RangeInclusive<u32>>) -> Result<()> {
    let mut history = client.connect().await?.history();
    let (first, last) = range.clone().map_or((1, u32::MAX), RangeInclusive::into_inner);
    let mut whole = GetSessionResponse::default();
    for offset in (first - 1..last).step_by(TURNS_PER_REQUEST as usize) {
        let limit = TURNS_PER_REQUEST.min(last - offset);
        let request = GetSessionRequest { id: id.clone(), offset, limit, outline: false };
        let page = history.get_session(request).await?.into_inner();
        let is_the_last = page.turns.len() + page.automatic_turns.len() < limit as usize;
        (whole.session, whole.delegated) = (page.session, whole.delegated.or(page.delegated));
        whole.turns.extend(page.turns);
        whole.automatic_turns.extend(page.automatic_turns);
        if is_the_last {
            break;
        }
    }
    ensure!(
        range.is_none() || whole.delegated.is_some() || in_order(&whole).next().is_some(),
        "this session has no turn {first}. `stillroom session show {id}` numbers its turns."
    );
    client.printer.print(&SessionTurns { reply: whole, is_a_range: range.is_some() })
}

/// Those that a person started and the others, together.
pub fn in_order(reply: &GetSessionResponse) -> impl Iterator<Item = &Turn> {
    reply.turns.iter().merge_by(&reply.automatic_turns, |a, b| a.number <= b.number)
}

struct SessionList {
    reply: ListSessionsResponse,
    has_more: bool,
    is_filtered: bool,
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
        let sessions = &self.reply.sessions;
        if sessions.is_empty() {
            page.say("No sessions found.");
            return page.hint(if self.is_filtered {
                "Try other words or fewer filters."
            } else {
                "`stillroom status` shows where logs are looked for."
            });
        }
        let names_folders = !sessions.iter().map(|it| &it.cwd).all_equal();
        for session in sessions {
            let id = accent(words::short_session(&session.id));
            let room = page.width().saturating_sub(id.width() + 2);
            page.row([id, blank(2), plain(&session.title).cut(room)]);
            page.row([blank(2), dim(facts(session, names_folders)).cut(page.width() - 2)]);
        }
        let more = if self.has_more { "Raise --limit for more. " } else { "" };
        page.hint(format!(
            "{more}Go on with `stillroom session show ID` or `stillroom session resume ID`."
        ));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.reply.warnings)
    }
}

fn facts(session: &Session, with_folder: bool) -> String {
    let folder = if with_folder { words::base_name(&session.cwd) } else { "" };
    let when_and_who = [words::ago(session.last_turn_at), words::agent(session.agent()).into()];
    let place = [folder, &session.branch].into_iter().filter(|it| !it.is_empty()).join("@");
    let facts = when_and_who.into_iter().chain(amounts(session)).chain([place]);
    facts.filter(|fact| !fact.is_empty()).join(", ")
}

fn amounts(session: &Session) -> impl Iterator<Item = String> {
    let counts = [
        (session.turn_count, "turn"),
        (session.commit_count.into(), "commit"),
        (session.subagents.into(), "subagent"),
    ];
    let tokens = match session.input_tokens.saturating_add(session.output_tokens) {
        0 => None,
        count @ ..1_000 => Some(counted(count, "token")),
        count @ ..1_000_000 => Some(format!("{}k tokens", count / 1_000)),
        count => Some(format!("{}M tokens", count / 1_000_000)),
    };
    counts.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| counted(count, noun)).chain(tokens)
}

struct SessionTurns {
    reply: GetSessionResponse,
    is_a_range: bool,
}

impl Report for SessionTurns {
    fn json(&self) -> Value {
        let GetSessionResponse { session, turns, automatic_turns, delegated } = &self.reply;
        let numbered =
            |turn: &Turn| json::merged(json!({ "number": turn.number }), json!(TurnView::of(turn)));
        let mut reply = json!(session);
        reply["turns"] = turns.iter().map(numbered).collect();
        if !automatic_turns.is_empty() {
            reply["automatic_turns"] = automatic_turns.iter().map(numbered).collect();
        }
        if let Some(task) = delegated {
            reply["delegated"] = json!({
                "prompt": json::text_or_null(&task.user),
                "assistant_final": task.assistant,
                "files_edited": task.files_edited,
            });
        }
        reply
    }

    fn text(&self, page: &mut Page) {
        let Some(session) = &self.reply.session else { return };
        page.fields([
            ("session", session.id.clone()),
            ("title", session.title.clone()),
            ("agent", words::agent(session.agent()).into()),
            ("folder", session.cwd.clone()),
            ("branch", session.branch.clone()),
            ("parent", session.parent().into()),
            ("work", amounts(session).join(", ")),
            ("commits", session.commits.join(" ")),
        ]);
        let turns = in_order(&self.reply).collect_vec();
        if let Some(task) = &self.reply.delegated {
            page.gap();
            return turn::exchange(page, "Delegated task", task, &session.cwd);
        }
        if turns.is_empty() {
            return page.hint("This session has no turn of its own.");
        }
        outline(page, &turns);
        if turns.len() > TURNS_FOR_PEOPLE && !self.is_a_range {
            let id = words::short_session(&session.id);
            return page.hint(format!(
                "Read some with `stillroom session show {id} 3-5`, or all with `stillroom session show {id} 1-`."
            ));
        }
        for turn in turns {
            page.gap();
            page.lead_with([strong(turn.number.to_string())]);
            turn::dialogue(page, turn);
        }
    }
}

fn outline(page: &mut Page, turns: &[&Turn]) {
    // What the number, the id and the time take.
    let room = page.width().saturating_sub(37).max(20);
    let row = |turn: &&Turn| {
        let request =
            turn.dialogue.as_ref().and_then(|it| it.user.lines().next()).unwrap_or_default();
        let style = if turn.rewound { dim(format!("(rewound) {request}")) } else { plain(request) };
        [
            strong(turn.number.to_string()),
            accent(words::short_id(&turn.id)),
            dim(words::local_time(turn.time)),
            style.cut(room),
        ]
    };
    page.gap();
    page.table(turns.iter().map(row));
}
