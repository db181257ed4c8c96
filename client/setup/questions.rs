//! `init` on a terminal. Each question starts from the plan, and a flag answers it ahead.

use std::path::PathBuf;

use anyhow::Result;
use dialoguer::{Input, Select};
use itertools::Itertools;
use stillroom::{embedding::DISABLED, places::Environment};

use super::{
    flags::{BACKENDS, EMBEDDING_MODELS, Init},
    keys, links,
    old_tools::Leftover,
    plan::Plan,
    profile::Profile,
    settings::KNOWBREW_CONFIG,
};
use crate::{
    ask::{choose, confirm, edit},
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
        let held = settings.embedding_model.as_deref().unwrap_or(DISABLED);
        settings.embedding_model = Some(choose(question, &EMBEDDING_MODELS, held)?);
    }
    let question = "Keep history after Claude Code deletes its logs at 30 days? (recommended)";
    settings.archive = Some(unless(flags.archive, question, settings.archive == Some(true))?);
    registration(plan, flags, environment)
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
    let profiles = Profile::all(environment);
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
        let question = format!("{} logs, with commas between folders", profile.label());
        let own = held.iter().filter(|(agent, _)| *agent == profile.agent);
        let answer = edit(&question, &own.map(|(_, folder)| folder.display()).join(", "))?;
        let folders = answer.split(',').map(str::trim).filter(|folder| !folder.is_empty());
        sources.extend(folders.map(|folder| (profile.agent, environment.absolute(folder))));
    }
    plan.settings.sources = sources;
    Ok(())
}

fn model_work(plan: &mut Plan, flags: &Init, environment: &Environment) -> Result<()> {
    let (settings, keys) = (&mut plan.settings, keys::offered(environment));
    let has_url = environment
        .texts()
        .any(|(name, _)| ["STILLROOM_API_URL", "KNOWBREW_API_URL"].contains(&name));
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
        for profile in Profile::all(environment) {
            let label = profile.label();
            let question = format!("Register with {label}: hooks, MCP server and usage notes?");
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
