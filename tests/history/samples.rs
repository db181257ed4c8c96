//! Logs that the real CLIs wrote come out as their `expected.json` says.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::PathBuf,
};

use itertools::Itertools;
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use stillroom::agents::Agent;
use walkdir::WalkDir;

use super::column;
use crate::support::Home;

/// Those whose logs are files.
const AGENTS: [Agent; 6] =
    [Agent::Claude, Agent::Codex, Agent::Pi, Agent::Copilot, Agent::Gemini, Agent::Qwen];

/// Every sample file, by its place in a home.
fn sample_files() -> Vec<(PathBuf, Vec<u8>)> {
    let of_agent = |agent: Agent| {
        let root = Home::sample(agent.name());
        let files = WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
        files.filter(|entry| entry.file_type().is_file()).map(move |entry| {
            let place = PathBuf::from(agent.traits().default_home)
                .join(entry.path().strip_prefix(&root).unwrap());
            (place, fs::read(entry.path()).unwrap())
        })
    };
    AGENTS.into_iter().flat_map(of_agent).collect()
}

/// The keys of `expected.json` that `session show` promises.
fn essence(session: &Value) -> Value {
    let turn = |turn: &Value| {
        ["user", "assistant_final", "files_edited", "in_turn_input"].map(|key| turn[key].clone())
    };
    let turns = session["turns"].as_array().unwrap().iter().map(turn).collect_vec();
    let delegated =
        ["prompt", "assistant_final", "files_edited"].map(|key| &session["delegated"][key]);
    json!([session["session"], session["cwd"], session["parent_session"], turns, delegated])
}

/// Returns the turns' ids, for comparing two ways to get there.
fn assert_all_as_expected(home: &Home) -> Vec<String> {
    let synced = home.json(&["sync"]);
    let (mut sessions, mut ids) = (0, Vec::new());
    for agent in AGENTS {
        let expected = fs::read(Home::sample(agent.name()).join("expected.json")).unwrap();
        for session in serde_json::from_slice::<Vec<Value>>(&expected).unwrap() {
            let shown = home.json(&["session", "show", session["session"].as_str().unwrap()]);
            assert_eq!(essence(&shown), essence(&session));
            assert_eq!(shown["agent"], agent.name());
            ids.extend(column(&shown["turns"], "id").into_iter().map(str::to_owned));
            sessions += 1;
        }
    }
    let totals = ["sessions", "turns", "skipped_lines", "failed_logs"].map(|key| &synced[key]);
    assert_eq!(json!(totals), json!([sessions, ids.len(), 0, 0]));
    assert_eq!(home.json(&["feedstock"])["total"], ids.len(), "every turn is finished");
    ids
}

fn read_whole() -> Vec<String> {
    let home = Home::new();
    for (path, bytes) in sample_files() {
        home.write(path, bytes);
    }
    assert_all_as_expected(&home)
}

#[test]
fn whole_files_come_out_exactly() {
    assert_eq!(read_whole().len(), 68);
}

proptest! {
    #![proptest_config(Config {
        cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn files_that_arrive_cut_anywhere_come_out_the_same(cuts in vec(any::<[Index; 15]>(), sample_files().len())) {
        let (home, files) = (Home::new(), sample_files());
        for round in 0..16 {
            for ((path, bytes), cuts) in files.iter().zip(&cuts) {
                // What lies beside a log is there before it.
                let is_log = path.extension().is_some_and(|it| it == "jsonl");
                let inner = cuts.iter().map(|cut| if is_log { cut.index(bytes.len()) } else { bytes.len() }).sorted();
                let bounds = [0].into_iter().chain(inner).chain([bytes.len()]).collect_vec();
                let path = if round == 0 { home.write(path, "") } else { home.join(path) };
                let mut file = OpenOptions::new().append(true).open(path).unwrap();
                file.write_all(&bytes[bounds[round]..bounds[round + 1]]).unwrap();
            }
            home.json(&["sync"]);
            if round % 5 == 4 {
                home.json(&["daemon", "stop"]);
            }
        }
        prop_assert_eq!(assert_all_as_expected(&home), read_whole());
    }
}

#[test]
fn turn_and_feedstock_ids_are_those_knowbrew_gave() {
    let home = Home::new();
    home.copy_sample("knowbrew-logs/claude", ".claude/projects");
    home.copy_sample("knowbrew-logs/codex", ".codex/sessions");
    let expected: Value =
        serde_json::from_slice(&fs::read(Home::sample("knowbrew-vault.expected.json")).unwrap())
            .unwrap();
    let feedstocks = expected["feedstocks"].as_object().unwrap();

    assert_eq!(home.json(&["sync"])["turns"], feedstocks.len());
    for (id, feedstock) in feedstocks {
        assert_eq!(home.json(&["show", id])["feedstocks"][0]["turn_id"], feedstock["turn_id"]);
    }
}

#[test]
fn commands_branch_and_remote_are_kept() {
    let home = Home::new();
    home.copy_sample("claude", ".claude");
    home.copy_sample("codex", ".codex");
    home.json(&["sync"]);
    let first_turn = |session| home.json(&["session", "show", session])["turns"][0].take();

    assert_eq!(first_turn("1724f1c6")["commands"], json!(["sh bench.sh"]));
    assert_eq!(
        first_turn("01a2acfd-6ab0")["commands"],
        json!(["cat web/menu.html", "cat web/missing.conf"])
    );
    let turn = first_turn("01a2acfc-d04e");
    assert_eq!(turn["commands"], json!(["cat worker/retry.go"]));
    assert_eq!(
        [&turn["branch"], &turn["repo"]],
        ["retry-policy", "https://example.com/dev/queuebird.git"]
    );
}
