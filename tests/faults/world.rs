//! A seeded history that several installations can read, and what each has made of it.

use std::{fs, path::PathBuf};

use itertools::Itertools;
use serde_json::Value;
use stillroom::agents::Agent;
use walkdir::WalkDir;

use crate::support::{Home, Log, Session};

/// In the order in which they depend on each other.
pub const STAGES: [&[&str]; 4] = [&["sync", "--all"], &["draw"], &["brew"], &["distill"]];

pub struct World {
    home: Home,
    pub repositories: [PathBuf; 2],
    logs: Vec<Log>,
    /// One of each other agent.
    sessions: [Session; 4],
    decisions: u32,
    random: fastrand::Rng,
}

/// All that an installation has derived, without the ids and times that differ from run to run.
#[derive(Debug, PartialEq)]
pub struct Results {
    pub turns: Vec<String>,
    pub ledger: Vec<String>,
    pub feedstocks: Vec<String>,
    pub claims: Vec<String>,
    pub documents: Vec<String>,
    pub warnings: Value,
}

impl World {
    pub fn new() -> Self {
        let home = Home::new();
        let repository =
            |name| home.repository(name, Some(&format!("git@example.com:acme/{name}")));
        let repositories = ["blog", "shop"].map(repository);
        let sessions = Session::AGENTS.map(|agent| Session::new(&home, agent, &repositories[1]));
        Self {
            home,
            repositories,
            sessions,
            logs: Vec::new(),
            decisions: 0,
            random: super::random(),
        }
    }

    /// Adds turns to old sessions and new ones, of every agent. Some decisions are repeated.
    pub fn grow(&mut self, turns: usize) {
        for turn in 0..turns {
            if self.logs.is_empty() || self.random.u8(..4) == 0 {
                let folder = &self.repositories[self.logs.len() % 2];
                let begin = if self.random.bool() { Home::claude_log } else { Home::codex_log };
                self.logs.push(begin(&self.home, folder));
            }
            let log = &self.logs[if turn == 0 { 0 } else { self.random.usize(..self.logs.len()) }];
            self.decisions += u32::from(self.decisions == 0 || self.random.bool());
            let prompt = match self.random.u8(..3) {
                0 => "Run the tests.".to_owned(),
                _ => format!("Decision: Table{} is append-only.", self.decisions),
            };
            log.prompt(&prompt)
                .remark("I will update the schema.")
                .edit("schema.sql")
                .answer("Done.");
        }
        for session in &mut self.sessions {
            session.turn("Tidy the schema.", "Tidied.");
        }
    }

    /// A session with a decision of its own, and one that others may repeat.
    pub fn session_to_forget(&self) -> Log {
        let log = self.home.claude_log(&self.repositories[0]);
        log.turn(&format!("Decision: The code is zqdoomed{}.", self.logs.len()), "Done.");
        log.turn(&format!("Decision: Table{} is append-only.", self.decisions), "Done.");
        log
    }

    /// It runs in the first repository, and grows each time.
    pub fn first_session(&self) -> &str {
        &self.logs[0].session
    }

    /// The config of an installation that reads this history.
    pub fn config(&self) -> String {
        let source = |agent: Agent| {
            let folders =
                agent.log_folders(&self.home.join(agent.traits().default_home)).collect_vec();
            format!("{{ agent = '{agent}', paths = {folders:?} }}")
        };
        format!("sources = [{}]\nllm.daily_tokens = 0\n", Agent::ALL.map(source).join(", "))
    }

    pub fn installation(&self) -> Home {
        let home = Home::new();
        home.write_config(&self.config());
        home
    }

    #[track_caller]
    pub fn assert_as_if_undisturbed(&self, home: &Home) {
        let (expected, actual) = (finish(&self.installation()), finish(home));
        assert!(!expected.ledger.is_empty() && !expected.documents.is_empty());
        assert_eq!(actual, expected);
    }
}

/// Runs every stage to its end.
#[track_caller]
pub fn finish(home: &Home) -> Results {
    for stage in STAGES {
        home.json(stage);
        home.approve_all();
    }
    let turns = home.json(&["feedstock", "--limit", "100000"]);
    let turn = |turn: &Value| format!("{} {}", turn["id"], turn["summary"]);
    let files = |folder: PathBuf| {
        let entries = WalkDir::new(folder).into_iter().flatten();
        let notes = entries.filter(|it| it.path().extension().is_some_and(|it| it == "md"));
        notes.map(|it| {
            (it.file_name().display().to_string(), fs::read_to_string(it.path()).unwrap())
        })
    };
    let lines = |folder, keep: fn(&str) -> bool| {
        let texts = files(folder).map(|(_, text)| text).collect_vec();
        texts.iter().flat_map(|it| it.lines()).filter(|it| keep(it)).map_into().sorted().collect()
    };
    // Which turn established a claim depends on the batches. Its evidence as a whole does not.
    let claim = |(_, text): (String, String)| {
        let is_lasting = |line: &&str| {
            ["Table", "subject:", "approved:", "- \"[[fs-"]
                .iter()
                .any(|it| line.trim().starts_with(it))
        };
        text.lines().filter(is_lasting).join(" ")
    };
    Results {
        turns: turns["results"].as_array().unwrap().iter().map(turn).sorted().collect(),
        // A row that a full disk has torn is no row, and stays behind as a line of its own.
        ledger: lines(home.join(".llm/ag-ledger/data"), |it| it.parse::<Value>().is_ok()),
        feedstocks: files(home.vault().join("feedstocks")).map(|(name, _)| name).sorted().collect(),
        claims: files(home.vault().join("knowledge")).map(claim).sorted().collect(),
        documents: lines(home.vault().join("documents"), |it| it.starts_with("- Table")),
        warnings: home.json(&["status"])["warnings"].take(),
    }
}
