//! `init` on a terminal. Each question starts from the plan, and a flag answers it ahead.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::Result;
use dialoguer::{Confirm, Input, Select, console::Term};
use itertools::Itertools;
use stillroom::places::Environment;
use tokio::signal::unix::{SignalKind, signal};

use super::{Plan, Profile, keys, links, old_tools::Leftover, settings::KNOWBREW_CONFIG};
use crate::{
    args::setup::{BACKENDS, EMBEDDING_MODELS, Init},
    exit::Interrupted,
    output::stderr,
};

const STAGES: [&str; 4] =
    ["summarising turns", "extracting claims", "merging claims", "writing documents"];

pub fn ask(plan: &mut Plan, flags: &Init, environment: &Environment) -> Result<()> {
    if flags.vault.is_none() {
        plan.choose_vault(&vault(plan, environment)?, environment);
        // The vault may have brought settings, and the flags come before those too.
        plan.take_flags(flags, environment);
    }
    if flags.sources.is_empty() {
        sources(plan, environment)?;
    }
    model_work(plan, flags, environment)?;
    let settings = &mut plan.settings;
    if flags.embedding_model.is_none() {
        let question = "Embedding model, to search by meaning (downloaded once, run locally)";
        let held = settings.embedding_model.as_deref().unwrap_or("disabled");
        settings.embedding_model = Some(choose(question, &EMBEDDING_MODELS, held)?);
    }
    let question = "Keep history after Claude Code deletes its logs at 30 days? (recommended)";
    settings.archive = Some(unless(flags.archive, question, settings.archive == Some(true))?);
    registration(plan, flags, environment)
}

/// Runs questions. One that Ctrl-C cuts short would otherwise leave the terminal with no cursor.
pub fn interruptible<T>(questions: impl FnOnce() -> Result<T>) -> Result<T> {
    // With a handler in place, the question returns an error, and the process lives on.
    let _handler = signal(SignalKind::interrupt())?;
    questions().map_err(|error| match error.downcast_ref() {
        Some(dialoguer::Error::IO(cause)) if cause.kind() == ErrorKind::Interrupted => {
            let terminal = Term::stderr();
            let _ = terminal.show_cursor().and_then(|()| terminal.write_line(""));
            Interrupted("Nothing was changed.").into()
        }
        _ => error,
    })
}

pub fn confirm(question: &str, usual: bool) -> Result<bool> {
    Ok(Confirm::new().with_prompt(question).default(usual).wait_for_newline(true).interact()?)
}

fn vault(plan: &Plan, environment: &Environment) -> Result<PathBuf> {
    let here = &environment.directory;
    let offered = [plan.settings.vault.clone(), here.clone(), environment.usual_vault()];
    let mut offered = offered.into_iter().unique().collect_vec();
    let label = |folder: &PathBuf| {
        let note = match folder {
            _ if folder.join(KNOWBREW_CONFIG).exists() => " (a knowbrew vault)",
            _ if folder == here => " (this folder)",
            _ => "",
        };
        format!("{}{note}", folder.display())
    };
    let labels = offered.iter().map(label).chain(["another folder".to_owned()]);
    let question = "Vault, the folder of Markdown files that holds what is learned";
    let chosen = Select::new().with_prompt(question).items(labels).default(0).interact()?;
    if chosen < offered.len() {
        return Ok(offered.swap_remove(chosen));
    }
    Ok(Input::<String>::new().with_prompt("Folder").interact_text()?.trim().into())
}

fn sources(plan: &mut Plan, environment: &Environment) -> Result<()> {
    let profiles = Profile::both(environment);
    let held = match plan.settings.sources.as_slice() {
        [] => profiles.iter().flat_map(Profile::sources).collect(),
        named => named.to_vec(),
    };
    for (_, folder) in &held {
        let note = if folder.exists() { "" } else { " (no such folder yet)" };
        stderr::note(&format!("  {}{note}", folder.display()));
    }
    if confirm("Read the session logs in these folders?", true)? {
        return Ok(());
    }
    let mut sources = Vec::new();
    for profile in &profiles {
        let question = format!("{} logs, with commas between folders", profile.product());
        let own = held.iter().filter(|(agent, _)| *agent == profile.agent);
        let answer = edit(&question, &own.map(|(_, folder)| folder.display()).join(", "))?;
        let folders = answer.split(',').map(str::trim).filter(|folder| !folder.is_empty());
        let absolute = |folder| environment.resolve(Path::new(folder), &environment.directory);
        sources.extend(folders.map(|folder| (profile.agent, absolute(folder))));
    }
    plan.settings.sources = sources;
    Ok(())
}

fn model_work(plan: &mut Plan, flags: &Init, environment: &Environment) -> Result<()> {
    let (settings, keys) = (&mut plan.settings, keys::offered(environment));
    let has_url = keys.iter().any(|(name, _)| name.ends_with("_API_URL"));
    let held = settings.backend.as_deref().unwrap_or(if has_url { "api" } else { "claude-cli" });
    let backend = match &flags.backend {
        Some(backend) => backend.clone(),
        None => choose("Backend, which draws knowledge from your sessions", &BACKENDS, held)?,
    };
    for ((model, flag), stage) in settings.models.iter_mut().zip(flags.models()).zip(STAGES) {
        if flag.is_none() {
            *model = edit(&format!("Model for {stage} (empty: the backend's own)"), model)?;
        }
    }

    let payer = match backend.as_str() {
        "claude-cli" => "your Claude Code quota",
        "codex-cli" => "your Codex quota",
        "api" => "the credit of your API key",
        _ => "only this machine's time",
    };
    settings.backend = Some(backend);
    let question = format!("Draw automatically? It spends {payer}");
    settings.auto_draw =
        Some(unless(flags.auto_draw, &question, settings.auto_draw == Some(true))?);
    if settings.auto_draw == Some(false) {
        return Ok(());
    }
    if flags.daily_tokens.is_none() {
        let held = settings.daily_tokens.map(|tokens| tokens.to_string()).unwrap_or_default();
        let answer = Input::<String>::new()
            .with_prompt("The most tokens a day (empty: as it is; 0: no cap)")
            .with_initial_text(held)
            .allow_empty(true)
            .validate_with(|text: &String| match text.is_empty() || text.parse::<u32>().is_ok() {
                true => Ok(()),
                false => Err("expected a whole number"),
            });
        settings.daily_tokens = answer.interact_text()?.parse().ok().or(settings.daily_tokens);
    }
    if !keys.is_empty() {
        let names = keys.iter().map(|(name, _)| name).join(", ");
        let question = format!("Save this shell's {names} in a private file, to pay for it?");
        plan.save_keys = unless(flags.save_keys, &question, false)?;
    }
    Ok(())
}

fn registration(plan: &mut Plan, flags: &Init, environment: &Environment) -> Result<()> {
    if flags.agents.is_none() {
        let mut chosen = Vec::new();
        for profile in Profile::both(environment) {
            let product = profile.product();
            let question = format!("Register with {product}: hooks, MCP server and usage notes?");
            if confirm(&question, plan.profiles.contains(&profile))? {
                chosen.push(profile);
            }
        }
        plan.profiles = chosen;
    }
    if plan.has_codex() {
        let question = "Let Codex run our read commands and ledger appends outside its sandbox?";
        plan.codex_rules = unless(flags.codex_rules, question, plan.codex_rules)?;
    }
    if plan.profiles.iter().any(|profile| !Leftover::all_in(profile).is_empty()) {
        let question = "Replace the hooks and notes that knowbrew or almanac added?";
        plan.replace_old_hooks = unless(flags.replace_old_hooks, question, true)?;
    }
    let question = format!("Add links that stand in for {}?", links::NAMES.join(", "));
    plan.aliases = unless(flags.aliases, &question, plan.aliases)?;
    plan.service = unless(flags.service, "Run the daemon as a service, from login?", plan.service)?;
    Ok(())
}

/// Asks, unless a flag has answered.
fn unless(flag: Option<bool>, question: &str, usual: bool) -> Result<bool> {
    flag.map_or_else(|| confirm(question, usual), Ok)
}

/// `held` is on offer even if it is not among the described `choices`.
fn choose(question: &str, choices: &[(&str, &str)], held: &str) -> Result<String> {
    let all = choices.iter().copied().chain([(held, "as it is")]);
    let all = all.unique_by(|(name, _)| *name).collect_vec();
    let labels = all.iter().map(|(name, about)| format!("{name} ({about})"));
    let usual = all.iter().position(|(name, _)| *name == held).unwrap_or_default();
    let chosen = Select::new().with_prompt(question).items(labels).default(usual).interact()?;
    Ok(all[chosen].0.to_owned())
}

fn edit(question: &str, held: &str) -> Result<String> {
    let input = Input::<String>::new().with_prompt(question).with_initial_text(held);
    Ok(input.allow_empty(true).interact_text()?.trim().to_owned())
}
