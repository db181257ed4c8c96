//! The daily cap, usage limits, and turns that a model keeps failing on.

use rustix::process::Signal;
use serde_json::Value;

use super::{CENTS, ORIGIN, decide, files_under};
use crate::support::{Fault, Home, wait_for};

const POISON: &str = "a turn that no model answers";

/// Adds a session with a long turn for each prompt.
fn chat(home: &Home, prompts: impl IntoIterator<Item = String>) {
    let log = home.claude_log(home.path());
    for prompt in prompts {
        log.turn(&prompt, &"It is fixed. ".repeat(150));
    }
}

fn tickets(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("Look into ticket {number}."))
}

fn budget(home: &Home) -> Value {
    home.json(&["status"])["budget"].take()
}

fn cap(home: &Home, tokens: u64) {
    home.write_config(&format!("[llm]\ndaily_tokens = {tokens}"));
}

#[test]
fn a_tight_budget_shrinks_batches_and_leaves_the_rest_pending() {
    const CAP: u64 = 9_000;
    let home = Home::new();
    chat(&home, tickets(60));
    cap(&home, CAP);
    home.model.count_tokens();

    let report = home.json(&["draw"]);
    let drawn = report["feedstocks_drawn"].as_u64().unwrap();
    assert!(drawn < 60 && !drawn.is_multiple_of(20), "{report:#}");
    assert_eq!(report["turns_pending"], 60);
    assert_eq!(report["feedstocks_failed"], 0);
    assert!(report["postponed"].as_str().unwrap().contains("llm.daily_tokens"));
    assert!(report["usage"]["total_tokens"].as_u64().unwrap() <= CAP);

    home.json(&["daemon", "restart"]);
    assert_eq!(budget(&home)["spent_today"], report["usage"]["total_tokens"]);
    cap(&home, 0);
    assert_eq!(home.json(&["draw"])["feedstocks_drawn"], 60 - drawn);
}

#[test]
fn a_spent_budget_postpones_brew_and_distill_without_a_call() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    home.json(&["approve", &super::learn(&home, CENTS)]);
    decide(&home, &shop, "Tabs are used.");
    home.json(&["draw"]);
    let calls = home.model.calls().len();

    cap(&home, 1);
    for command in ["brew", "distill"] {
        let report = home.json(&[command]);
        assert!(report["postponed"].is_string() && report["failures"].is_null(), "{report:#}");
    }
    assert_eq!(home.model.calls().len(), calls);
}

#[test]
fn a_call_counts_from_when_it_is_made_even_if_it_never_ends() {
    let home = Home::new();
    chat(&home, tickets(1));
    home.model.misbehave(|_| Some(Fault::Hang));
    let draw = home.stillroom(&["draw"]).spawn();
    wait_for("the call", || home.model.calls().len() == 1);
    let in_flight = budget(&home)["spent_today"].take();
    assert_ne!(in_flight, 0);

    draw.signal(Signal::INT);
    draw.wait();
    home.json(&["daemon", "restart"]);
    assert_eq!(budget(&home)["spent_today"], in_flight);
}

#[test]
fn an_estimate_is_close_and_costs_no_call_and_no_file() {
    let home = Home::new();
    chat(&home, tickets(50));
    cap(&home, 20_000);

    let estimate = home.json(&["draw", "--estimate"]);
    let tokens = estimate["tokens"].as_u64().unwrap();
    assert_eq!(estimate["turns"], 50);
    assert_eq!(estimate["days"], tokens.div_ceil(20_000));
    assert!(home.model.calls().is_empty() && files_under(&home.vault()).is_empty());

    cap(&home, 0);
    home.model.count_tokens();
    let spent = home.json(&["draw"])["usage"]["total_tokens"].as_u64().unwrap();
    assert!((spent..3 * spent).contains(&tokens), "{tokens} for {spent}");
}

#[test]
fn a_usage_limit_pauses_work_across_restarts_until_it_is_lifted() {
    let home = Home::new();
    chat(&home, tickets(3));
    home.model.misbehave(|_| Some(Fault::Status(402)));
    assert_eq!(home.json(&["draw"])["turns_pending"], 3);

    home.model.recover();
    home.json(&["daemon", "restart"]);
    assert!(home.json(&["draw"])["postponed"].as_str().unwrap().contains("stillroom resume"));
    assert_eq!(home.model.calls().len(), 1);
    assert_eq!(budget(&home)["pauses"][0]["backend"], "api");

    assert_eq!(home.json(&["resume"])["pauses_lifted"], 1);
    assert_eq!(home.json(&["draw"])["feedstocks_drawn"], 3);
}

#[test]
fn the_one_turn_that_a_model_fails_on_is_parked() {
    let home = Home::new();
    // It ends the first batch, so the second one shows it too, as an earlier turn.
    chat(&home, tickets(19).chain([POISON.to_owned()]).chain(tickets(5)));
    home.model.misbehave(|input| input.to_string().contains(POISON).then_some(Fault::Garbage));

    let report = home.json(&["draw"]);
    assert_eq!((&report["feedstocks_drawn"], &report["turns_parked"]), (&24.into(), &1.into()));
    assert_eq!(budget(&home)["parked"][0]["feedstock_id"], report["failures"][0]["feedstock_id"]);
    assert_eq!(home.json(&["draw"])["turns_selected"], 0);

    home.model.recover();
    assert_eq!(home.json(&["resume"])["turns_unparked"], 1);
    assert_eq!(home.json(&["draw"])["feedstocks_drawn"], 1);
}

#[test]
fn an_outage_costs_few_calls_however_long_the_backlog() {
    let home = Home::new();
    chat(&home, tickets(400));
    home.model.misbehave(|_| Some(Fault::Garbage));

    assert_eq!(home.json(&["draw"])["turns_parked"], 0);
    assert!(home.model.calls().len() <= 15);
}

#[test]
fn a_turn_that_a_model_cannot_resolve_is_shown_once_with_more_of_its_past() {
    let home = Home::new();
    home.write_config("[draw]\ncontext_turns = 1\nmax_context_turns = 4");
    chat(&home, tickets(6).chain([format!("Decision: {CENTS}")]));
    home.model.misbehave(|_| Some(Fault::Unresolved));

    assert_eq!(home.json(&["draw", "--max", "1"])["knowledge_created"], 1);
    let calls = home.model.calls();
    let shown =
        calls.iter().map(|call| call.input["turns"][0]["earlier"].as_array().unwrap().len());
    assert_eq!(shown.collect::<Vec<_>>(), [1, 4, 1, 4]);
}
