//! Search quality on model-labelled coding questions, held above a floor.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Deserialize;

use crate::support::Home;

/// For each kind of question: the least recall at 5, and the least mean reciprocal rank.
const FLOORS: [(&str, f64, f64); 6] = [
    ("error", 1.0, 1.0),
    ("follow-up", 1.0, 0.75),
    ("identifier", 1.0, 1.0),
    ("paraphrase", 0.8, 0.46),
    ("path", 1.0, 1.0),
    ("reversal", 1.0, 0.83),
];

#[derive(Deserialize)]
struct Set {
    sessions: Vec<Session>,
    /// By kind: each question, and the label of the turn that answers it.
    questions: BTreeMap<String, Vec<(String, String)>>,
}

#[derive(Deserialize)]
struct Session {
    repository: String,
    turns: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    label: Option<String>,
    user: String,
    agent: String,
    #[serde(default)]
    files: Vec<String>,
}

/// Recall at 5 and mean reciprocal rank for each kind of question, of `feedstock` with `flags`.
pub fn measure(home: &Home, flags: &[&str], prepare: impl Fn()) -> BTreeMap<String, (f64, f64)> {
    let set: Set = toml::from_str(include_str!("coding.toml")).unwrap();
    let sessions = set.sessions.iter().map(|session| write(home, session)).collect_vec();
    home.json(&["sync"]);
    prepare();
    let mut ids = HashMap::new();
    for (session, id) in set.sessions.iter().zip(sessions) {
        let shown = home.json(&["session", "show", &id]);
        for (turn, shown) in session.turns.iter().zip(shown["turns"].as_array().unwrap()) {
            ids.extend(turn.label.as_ref().map(|label| (label, shown["id"].clone())));
        }
    }
    let rank = |(question, label): &(String, String)| {
        let args = [&["feedstock", "--limit", "10"], flags, &["--", question]].concat();
        let hits = home.json(&args)["results"].take();
        let rank = hits.as_array().unwrap().iter().position(|hit| hit["id"] == ids[label]);
        if rank != Some(0) {
            eprintln!("{rank:?}: {question}");
        }
        rank
    };
    let score = |questions: &[(String, String)]| {
        let ranks = questions.iter().filter_map(rank).collect_vec();
        let recalled = ranks.iter().filter(|&&rank| rank < 5).count() as f64;
        let reciprocal: f64 = ranks.iter().map(|&rank| 1.0 / (rank + 1) as f64).sum();
        (recalled / questions.len() as f64, reciprocal / questions.len() as f64)
    };
    set.questions.iter().map(|(kind, questions)| (kind.clone(), score(questions))).collect()
}

/// Returns the session's id.
fn write(home: &Home, session: &Session) -> String {
    let log = home.claude_log(format!("/src/{}", session.repository));
    for turn in &session.turns {
        log.prompt(&turn.user);
        for file in &turn.files {
            log.edit(file);
        }
        log.answer(&turn.agent);
    }
    log.session
}

#[test]
fn text_search_answers_coding_questions_no_worse_than_before() {
    let scores = measure(&Home::new(), &["--search-mode", "text"], || {});
    assert_eq!(scores.len(), FLOORS.len());
    for (kind, least_recall, least_rank) in FLOORS {
        let (recall, rank) = scores[kind];
        assert!(recall >= least_recall && rank >= least_rank, "{kind} fell: {scores:.3?}");
    }
}
