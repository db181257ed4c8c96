//! `init`, `uninstall` and `service`.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};
use stillroom::v1::{IndexSummary, NewTypesRequest, Warning};

use super::{
    capture_hook,
    flags::Init,
    plan::Plan,
    questions,
    service::{Manager, Service, State},
    steps::{Setup, SetupReport},
};
use crate::{
    ask,
    client::Client,
    compat::Tool,
    connection,
    daemon::status,
    knowledge::index,
    output::{
        Printer, Report,
        layout::{Page, accent, dim, plain, strong},
        stderr, words,
    },
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: stillroom uninstall --yes")]
pub struct Uninstall {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

#[derive(Debug, Subcommand)]
#[command(after_help = "Example: stillroom service status")]
pub enum ServiceCommand {
    /// Write the service's file with this shell's PATH and places, and start it
    #[command(after_help = "Example: stillroom service install")]
    Install {
        /// The manager to write it for [default: this system's]
        #[arg(long)]
        manager: Option<Manager>,
    },
    /// Stop the service and remove its file
    #[command(after_help = "Example: stillroom service uninstall")]
    Uninstall,
    /// Show whether the service is installed and running
    #[command(after_help = "Example: stillroom service status --json")]
    Status,
}

pub async fn init(client: &Client, flags: Init) -> Result<()> {
    let environment = &client.environment;
    let setup = Setup::begin(environment)?;
    let mut plan = setup.usual_plan();
    // knowbrew makes the working directory its vault.
    if client.tool == Tool::Knowbrew && !plan.config.exists() && flags.vault.is_none() {
        plan.choose_vault(&environment.directory, environment);
    }
    plan.take_flags(&flags, environment);
    if !flags.yes {
        ensure!(
            ask::is_possible(),
            "there is no terminal to ask on. Add `--yes` to take the defaults."
        );
        if !ask::interruptible(|| questions::ask(&mut plan, &flags, environment))? {
            stderr::note("Nothing was changed.");
            return Ok(());
        }
    }
    let report = setup.carry_out(&plan).await?;

    let synced = status::catch_up(client, false).await;
    let index = synced.as_ref().ok().and_then(|report| report.index.as_ref());
    let service = Service::find(environment).state();
    // knowbrew's `init` prints text, even into a pipe.
    let is_text = client.tool == Tool::Knowbrew && client.printer != Printer::Json;
    let printer = if is_text { Printer::Terminal } else { client.printer };
    printer.print(&Initialised { report: &report, plan: &plan, service, index })?;
    ensure!(
        !report.config_failed,
        "the rest is set up. Fix the config, and run `stillroom init` again"
    );
    synced.context("the set-up is done, but no history is indexed yet")?;
    offer_new_types(client, &flags).await.context("the rest of the set-up is done")?;
    // `--yes` alone downloads nothing, whatever the config names.
    if !flags.yes || flags.embedding_model.is_some() {
        index::fetch_model(client).await.context("the rest of the set-up is done")?;
    }
    Ok(())
}

/// A vault whose types are our unedited defaults gains the new ones by itself.
async fn offer_new_types(client: &Client, flags: &Init) -> Result<()> {
    let mut vault = client.connect().await?.vault();
    let missing =
        vault.new_types(NewTypesRequest { add: false }).await?.into_inner().types.join(" and ");
    let add = match flags.new_types {
        Some(add) => add,
        None if missing.is_empty() => false,
        None if flags.yes => {
            stderr::note(&format!(
                "The vault has no type {missing}. `stillroom init --yes --new-types` adds that."
            ));
            false
        }
        None => ask::interruptible(|| {
            ask::confirm(&format!("Add {missing} to the vault's types of claim?"), true)
        })?,
    };
    if add {
        vault.new_types(NewTypesRequest { add }).await?;
    }
    Ok(())
}

pub async fn uninstall(client: &Client, flags: Uninstall) -> Result<()> {
    if !flags.yes {
        ensure!(ask::is_possible(), "there is no terminal to ask on. Add `--yes` to go ahead.");
        let question = "Remove stillroom from the agents, and its service? Your data stays";
        if !ask::interruptible(|| ask::confirm(question, false))? {
            stderr::note("Nothing was changed.");
            return Ok(());
        }
    }
    let environment = &client.environment;
    let setup = Setup::begin(environment)?;
    let plan = setup.usual_plan();
    // Codex's sessions are captured without any hook, and would go on costing tokens.
    if client.state.path().exists() && capture_hook::switch(client, Some(false)).await.is_err() {
        stderr::note(
            "If wiki capture was on, it still is. Run `stillroom almanac hook uninstall`.",
        );
    }
    let report = setup.uninstall()?;
    let stopped = connection::stop(&client.state).await;
    let mut kept = vec![
        ("vault", plan.settings.vault),
        ("ledger", environment.ledger_root()),
        ("databases", client.state.path().to_owned()),
        ("config", plan.config),
    ];
    kept.retain(|(_, path)| path.exists());
    client.printer.print(&Uninstalled { report, kept })?;
    stopped.map(drop)
}

pub async fn service(client: &Client, command: ServiceCommand) -> Result<()> {
    let environment = &client.environment;
    let mut service = Service::find(environment);
    let report = match command {
        ServiceCommand::Install { manager } => {
            service = Service::new(manager.unwrap_or(service.manager), environment);
            Setup::begin(environment)?.install_service(&service).await?
        }
        ServiceCommand::Uninstall => Setup::begin(environment)?.uninstall_service(&service)?,
        ServiceCommand::Status => SetupReport::default(),
    };
    client.printer.print(&ServiceReport { state: service.state(), service, report })
}

const CODEX_TRUST: &str = "Codex runs a hook only once you trust it. Start `codex` and accept \
    stillroom's hooks when it asks, or type /hooks. Until then it skips them.";

const TO_TRY: [(&str, &str); 4] = [
    ("stillroom search WORDS", "search all of your history"),
    ("stillroom recap", "see where work in this repository stopped"),
    ("stillroom draw --estimate", "see what drawing knowledge would cost"),
    ("stillroom doctor", "check the whole set-up"),
];

struct Initialised<'a> {
    report: &'a SetupReport,
    plan: &'a Plan,
    service: State,
    /// Absent if the daemon did not start.
    index: Option<&'a IndexSummary>,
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
            "service": self.service,
            "changes": self.report.changes,
            "sessions": self.index.map(|index| index.sessions),
            "turns": self.index.map(|index| index.turns),
            "sources": sources.collect::<Vec<_>>(),
            "notes": self.notes(),
            "try": TO_TRY.map(|(command, _)| command),
            "warnings": self.report.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        page.gap();
        changes(self.report, page);
        page.gap();
        for note in self.notes() {
            page.block(note);
        }
        let Some(index) = self.index else { return };
        let found = words::turns_in_sessions(index.turns, index.sessions);
        page.gap();
        page.line([strong(format!("Found {found}."))]);
        let sources =
            index.sources.iter().map(|it| (words::agent(it.agent()), status::describe_source(it)));
        page.fields(sources.chain([("vault", text(&self.plan.settings.vault).into_owned())]));
        page.gap();
        page.line([strong("Try:")]);
        page.table(TO_TRY.map(|(command, purpose)| [accent(command), dim(purpose)]));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.report.warnings)
    }
}

struct Uninstalled {
    report: SetupReport,
    /// The data that stays, by what it is.
    kept: Vec<(&'static str, PathBuf)>,
}

impl Report for Uninstalled {
    fn json(&self) -> Value {
        json!({
            "changes": self.report.changes,
            "kept": self.kept.iter().map(|(what, path)| (*what, text(path))).collect::<Value>(),
            "warnings": self.report.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        if self.report.changes.is_empty() {
            page.say("There was nothing to remove.");
        }
        changes(&self.report, page);
        page.gap();
        page.table(
            self.kept.iter().map(|(what, path)| [dim("kept"), plain(what), dim(text(path))]),
        );
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.report.warnings)
    }
}

struct ServiceReport<'a> {
    service: Service<'a>,
    state: State,
    report: SetupReport,
}

impl Report for ServiceReport<'_> {
    fn json(&self) -> Value {
        json!({
            "manager": self.service.manager,
            "path": text(&self.service.file),
            "state": self.state,
            "installed": self.state != State::NotInstalled,
            "running": self.state == State::Running,
            "message": self.state.describe(),
            "changes": self.report.changes,
            "warnings": self.report.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        changes(&self.report, page);
        page.gap();
        page.say(self.state.describe());
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.report.warnings)
    }
}

fn changes(report: &SetupReport, page: &mut Page) {
    let changes = report.changes.iter();
    page.table(changes.map(|it| [dim(words::name(it.action)), plain(&it.what), dim(&it.path)]));
}

fn text(path: &Path) -> Cow<'_, str> {
    path.to_string_lossy()
}
