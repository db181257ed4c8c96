//! `init` on a terminal: what was found and what will be done, and then at most three questions.
//!
//! The rest are behind "customise". Each starts from the plan, and a flag answers it ahead.

use std::path::PathBuf;

use anyhow::Result;
use dialoguer::{Input, Select};
use itertools::Itertools;
use stillroom::{agents::Agent, embedding::DISABLED, places::Environment};

use super::{
    flags::{BACKENDS, EMBEDDING_MODELS, Init},
    installation::find_program,
    keys, links,
    old_tools::Leftover,
    plan::Plan,
    profile::Profile,
    settings::KNOWBREW_CONFIG,
};
use crate::{
    ask::{choose, confirm, edit},
    output::{
        layout::{Page, strong},
        stderr,
    },
};

/// A name, and a few words for whoever must choose.
type Choice = (&'static str, &'static str);

const STAGES: [&str; 4] =
    ["summarising turns", "extracting claims", "merging claims", "writing documents"];

/// Says whether to go ahead.
pub fn ask(plan: &mut Plan, flags: &Init, environment: &Environment) -> Result<bool> {
    let backends = installed_backends(environment);
    if plan.settings.backend.is_none() {
        plan.settings.backend = backends.first().map(|(name, _)| (*name).to_owned());
    }
    stderr::page(|page| describe(page, plan, environment));
    let choices = ["Go ahead", "Customise", "Cancel"];
    match Select::new().with_prompt("Set it up like this?").items(choices).default(0).interact()? {
        0 => auto_draw(plan, flags)?,
        1 => customise(plan, flags, &backends, environment)?,
        _ => return Ok(false),
    }
    if plan.profiles.iter().any(|profile| !Leftover::all_in(profile).is_empty()) {
        let question = "Replace the hooks and notes that knowbrew or almanac added?";
        plan.replace_old_hooks = unless(flags.replace_old_hooks, question, true)?;
    }
    Ok(true)
}

/// The one that would answer by default comes first.
fn installed_backends(environment: &Environment) -> Vec<Choice> {
    let has = |program| find_program(program, environment).is_some();
    let has_url =
        ["STILLROOM_API_URL", "KNOWBREW_API_URL"].iter().any(|it| environment.text(it).is_some());
    let installed = BACKENDS.into_iter().filter(|(name, _)| match *name {
        "api" => has_url,
        "ollama" => has("ollama") || environment.text("OLLAMA_HOST").is_some(),
        cli => has(cli.trim_end_matches("-cli")),
    });
    installed.sorted_by_key(|(name, _)| *name != "api").collect()
}

fn describe(page: &mut Page, plan: &Plan, environment: &Environment) {
    let settings = &plan.settings;
    let listed = |items: Vec<String>, none: &str| {
        if items.is_empty() { none.to_owned() } else { items.join(", ") }
    };
    let folders = log_folders(plan, environment).into_iter().map(|(_, folder)| folder);
    let folders = folders.filter(|it| it.is_dir()).map(|it| it.display().to_string()).collect();
    let backend = settings.backend.as_deref().unwrap_or("none is installed, and search needs none");
    page.line([strong("Found")]);
    page.fields([("logs", listed(folders, "none yet")), ("model", backend.to_owned())]);

    let agents = plan.profiles.iter().map(|profile| profile.label().to_owned()).collect();
    let when = |is_on: bool, text: &str| if is_on { text.to_owned() } else { String::new() };
    let kept = if settings.archive == Some(false) {
        ""
    } else {
        ", and keep them after an agent deletes its own"
    };
    let embedding = settings.embedding_model.as_deref().filter(|model| *model != DISABLED);
    page.gap();
    page.line([strong("To do")]);
    page.fields([
        ("index", format!("the turns in those logs{kept}")),
        ("vault", settings.vault.display().to_string()),
        ("hooks, MCP", listed(agents, "for no agent")),
        ("sandbox", when(plan.codex_rules && plan.has_codex(), "let Codex run our read commands")),
        ("service", when(plan.service, "run the daemon from login")),
        ("links", when(plan.aliases, &links::NAMES.join(", "))),
        ("keys", when(plan.save_keys, "save this shell's in a private file")),
        ("download", embedding.unwrap_or_default().to_owned()),
    ]);
    page.gap();
}

fn log_folders(plan: &Plan, environment: &Environment) -> Vec<(Agent, PathBuf)> {
    match plan.settings.sources.as_slice() {
        [] => Profile::all(environment).iter().flat_map(Profile::sources).collect(),
        named => named.to_vec(),
    }
}

fn auto_draw(plan: &mut Plan, flags: &Init) -> Result<()> {
    let settings = &mut plan.settings;
    let payer = match settings.backend.as_deref() {
        None => return Ok(()),
        Some("claude-cli") => "your Claude Code quota",
        Some("codex-cli") => "your Codex quota",
        Some("api") => "the credit of your API key",
        Some(_) => "only this machine's time",
    };
    let question = format!("Draw knowledge from new sessions automatically? It spends {payer}");
    settings.auto_draw =
        Some(unless(flags.auto_draw, &question, settings.auto_draw == Some(true))?);
    Ok(())
}

fn customise(
    plan: &mut Plan,
    flags: &Init,
    backends: &[Choice],
    environment: &Environment,
) -> Result<()> {
    if flags.vault.is_none() {
        plan.choose_vault(&vault(plan, environment)?, environment);
        // The vault may have brought settings, and the flags come before those too.
        plan.take_flags(flags, environment);
    }
    if flags.sources.is_empty() {
        sources(plan, environment)?;
    }
    model_work(plan, flags, backends, environment)?;
    let settings = &mut plan.settings;
    if flags.embedding_model.is_none() {
        let question = "Embedding model, to search by meaning (downloaded once, run locally)";
        let current = settings.embedding_model.as_deref().unwrap_or(DISABLED);
        settings.embedding_model = Some(choose(question, &EMBEDDING_MODELS, current)?);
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
    let current = log_folders(plan, environment);
    for (_, folder) in &current {
        let note = if folder.exists() { "" } else { " (no such folder yet)" };
        stderr::note(&format!("  {}{note}", folder.display()));
    }
    if confirm("Read the session logs in these folders?", true)? {
        return Ok(());
    }
    let mut sources = Vec::new();
    for profile in &profiles {
        let question = format!("{} logs, with commas between folders", profile.label());
        let own = current.iter().filter(|(agent, _)| *agent == profile.agent);
        let answer = edit(&question, &own.map(|(_, folder)| folder.display()).join(", "))?;
        let folders = answer.split(',').map(str::trim).filter(|folder| !folder.is_empty());
        sources.extend(folders.map(|folder| (profile.agent, environment.absolute(folder))));
    }
    plan.settings.sources = sources;
    Ok(())
}

fn model_work(
    plan: &mut Plan,
    flags: &Init,
    backends: &[Choice],
    environment: &Environment,
) -> Result<()> {
    let settings = &mut plan.settings;
    let Some(backend) = &mut settings.backend else { return Ok(()) };
    if flags.backend.is_none() {
        *backend = choose("Backend, which draws knowledge from your sessions", backends, backend)?;
    }
    for ((model, flag), stage) in settings.models.iter_mut().zip(flags.models()).zip(STAGES) {
        if flag.is_none() {
            *model = edit(&format!("Model for {stage} (empty: the backend's own)"), model)?;
        }
    }
    auto_draw(plan, flags)?;
    let (settings, keys) = (&mut plan.settings, keys::offered(environment));
    if settings.auto_draw == Some(false) {
        return Ok(());
    }
    if flags.daily_tokens.is_none() {
        let current = settings.daily_tokens.map(|tokens| tokens.to_string()).unwrap_or_default();
        let answer = Input::<String>::new()
            .with_prompt("The most tokens a day (empty: as it is; 0: no cap)")
            .with_initial_text(current)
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
        for profile in Profile::all(environment).into_iter().filter(|it| it.folder.is_dir()) {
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
    let question = format!("Add links that stand in for {}?", links::NAMES.join(", "));
    plan.aliases = unless(flags.aliases, &question, plan.aliases)?;
    plan.service = unless(flags.service, "Run the daemon as a service, from login?", plan.service)?;
    Ok(())
}

/// Asks, unless a flag has answered.
fn unless(flag: Option<bool>, question: &str, usual: bool) -> Result<bool> {
    flag.map_or_else(|| confirm(question, usual), Ok)
}
