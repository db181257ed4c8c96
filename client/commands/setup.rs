//! `init`, `uninstall` and `service`.

use anyhow::{Context, Result, ensure};

use super::{Client, almanac, daemon, index};
use crate::{
    alias::Tool,
    args::setup::{self as args, Init, Uninstall},
    ask, connection,
    output::{
        Printer,
        setup::{Initialised, ServiceReport, Uninstalled},
        stderr,
    },
    setup::{Journal, Setup, questions, service::Service},
};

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
        ask::interruptible(|| questions::ask(&mut plan, &flags, environment))?;
    }
    let journal = setup.carry_out(&plan).await?;

    let synced = daemon::catch_up(client, false).await;
    let index = synced.as_ref().ok().and_then(|report| report.index.as_ref());
    let service = Service::find(environment).state();
    // knowbrew's `init` prints text, even into a pipe.
    let is_text = client.tool == Tool::Knowbrew && client.printer != Printer::Json;
    let printer = if is_text { Printer::Terminal } else { client.printer };
    printer.print(&Initialised { journal: &journal, plan: &plan, service, index })?;
    synced.context("the set-up is done, but no history is indexed yet")?;
    // `--yes` alone downloads nothing, whatever the config names.
    if !flags.yes || flags.embedding_model.is_some() {
        index::fetch_model(client).await.context("the rest of the set-up is done")?;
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
    if client.state.path().exists() && almanac::switch_capture(client, Some(false)).await.is_err() {
        stderr::note(
            "If wiki capture was on, it still is. Run `stillroom almanac hook uninstall`.",
        );
    }
    let journal = setup.uninstall()?;
    let stopped = connection::stop(&client.state).await;
    let mut kept = vec![
        ("vault", plan.settings.vault),
        ("ledger", environment.ledger_root()),
        ("databases", client.state.path().to_owned()),
        ("config", plan.config),
    ];
    kept.retain(|(_, path)| path.exists());
    client.printer.print(&Uninstalled { journal, kept })?;
    stopped.map(drop)
}

pub async fn service(client: &Client, command: args::Service) -> Result<()> {
    let environment = &client.environment;
    let mut service = Service::find(environment);
    let journal = match command {
        args::Service::Install { manager } => {
            service = Service::new(manager.unwrap_or(service.manager), environment);
            Setup::begin(environment)?.install_service(&service).await?
        }
        args::Service::Uninstall => Setup::begin(environment)?.uninstall_service(&service)?,
        args::Service::Status => Journal::default(),
    };
    client.printer.print(&ServiceReport { state: service.state(), service, journal })
}
