//! What `init`, `uninstall` and `service` print.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use stillroom::v1::{IndexSummary, Warning};

use super::{
    Report,
    daemon::sources,
    json,
    layout::{Page, accent, dim, plain, strong},
    words,
};
use crate::{
    args::setup::Manager,
    setup::{
        Action, Journal, Plan,
        service::{Service, State},
    },
};

const CODEX_TRUST: &str = "Codex runs a hook only once you trust it. Start `codex` and accept \
    stillroom's hooks when it asks, or type /hooks. Until then it skips them.";

const TO_TRY: [(&str, &str); 4] = [
    ("stillroom search WORDS", "search all of your history"),
    ("stillroom recap", "see where work in this repository stopped"),
    ("stillroom draw --estimate", "see what drawing knowledge would cost"),
    ("stillroom doctor", "check the whole set-up"),
];

pub struct Initialised<'a> {
    pub journal: &'a Journal,
    pub plan: &'a Plan,
    pub service: State,
    /// Absent if the daemon did not start.
    pub index: Option<&'a IndexSummary>,
}

impl Initialised<'_> {
    fn notes(&self) -> Vec<&'static str> {
        let codex = self.plan.has_codex().then_some(CODEX_TRUST);
        let alone = "No agent is registered. `stillroom init --agents claude,codex` adds them.";
        let agents = self.plan.profiles.is_empty().then_some(alone);
        [Some(self.service.describe()), codex, agents].into_iter().flatten().collect()
    }
}

impl Report for Initialised<'_> {
    fn json(&self) -> Value {
        let sources = self.index.iter().flat_map(|index| &index.sources);
        json!({
            "config": text(&self.plan.config),
            "vault": text(&self.plan.settings.vault),
            "agents": self.plan.profiles.iter().map(|it| it.agent.name()).collect::<Value>(),
            "service": state_name(self.service),
            "changes": changes_json(self.journal),
            "sessions": self.index.map(|index| index.sessions),
            "turns": self.index.map(|index| index.turns),
            "sources": sources.map(sources::json).collect::<Value>(),
            "notes": self.notes(),
            "try": TO_TRY.map(|(command, _)| command),
            "warnings": json::warnings(&self.journal.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        page.gap();
        changes(self.journal, page);
        page.gap();
        for note in self.notes() {
            page.block(note);
        }
        let Some(index) = self.index else { return };
        let found = words::turns_in_sessions(index.turns, index.sessions);
        page.gap();
        page.line([strong(format!("Found {found}."))]);
        let sources =
            index.sources.iter().map(|it| (words::agent(it.agent()), sources::describe(it)));
        page.fields(sources.chain([("vault", text(&self.plan.settings.vault).into_owned())]));
        page.gap();
        page.line([strong("Try:")]);
        page.table(TO_TRY.map(|(command, purpose)| [accent(command), dim(purpose)]));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.journal.warnings)
    }
}

pub struct Uninstalled {
    pub journal: Journal,
    /// The data that stays, by what it is.
    pub kept: Vec<(&'static str, PathBuf)>,
}

impl Report for Uninstalled {
    fn json(&self) -> Value {
        json!({
            "changes": changes_json(&self.journal),
            "kept": self.kept.iter().map(|(what, path)| (*what, text(path))).collect::<Value>(),
            "warnings": json::warnings(&self.journal.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        if self.journal.changes.is_empty() {
            page.say("There was nothing to remove.");
        }
        changes(&self.journal, page);
        page.gap();
        page.table(
            self.kept.iter().map(|(what, path)| [dim("kept"), plain(what), dim(text(path))]),
        );
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.journal.warnings)
    }
}

pub struct ServiceReport<'a> {
    pub service: Service<'a>,
    pub state: State,
    pub journal: Journal,
}

impl Report for ServiceReport<'_> {
    fn json(&self) -> Value {
        json!({
            "manager": match self.service.manager {
                Manager::Systemd => "systemd",
                Manager::Launchd => "launchd",
            },
            "path": text(&self.service.file),
            "state": state_name(self.state),
            "installed": self.state != State::NotInstalled,
            "running": self.state == State::Running,
            "message": self.state.describe(),
            "changes": changes_json(&self.journal),
            "warnings": json::warnings(&self.journal.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        changes(&self.journal, page);
        page.gap();
        page.say(self.state.describe());
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.journal.warnings)
    }
}

fn state_name(service: State) -> &'static str {
    match service {
        State::NotInstalled => "not_installed",
        State::Unmanaged => "no_manager",
        State::Stopped => "stopped",
        State::Running => "running",
    }
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::Written => "written",
        Action::Unchanged => "unchanged",
        Action::Removed => "removed",
    }
}

fn changes(journal: &Journal, page: &mut Page) {
    let changes = journal.changes.iter();
    page.table(
        changes.map(|it| [dim(action_name(it.action)), plain(&it.what), dim(text(&it.path))]),
    );
}

fn changes_json(journal: &Journal) -> Value {
    let entries = journal.changes.iter().map(|change| {
        let (action, path) = (action_name(change.action), text(&change.path));
        json!({ "what": change.what, "action": action, "path": path })
    });
    entries.collect()
}

fn text(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}
