//! What a session set out to do, and what is left of that, going by its events. Pure.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;

use crate::{
    logs::{Event, Kind, tool_output},
    store::history::work::Request,
};

/// A shorter message, such as a greeting, states no goal.
const GOAL_BYTES: usize = 16;
/// After so many later ones were put right, a failure is of no more interest.
const MAX_FAILURES: usize = 20;

/// The first request that says something.
pub fn goal(requests: &[Request]) -> Option<&str> {
    let mut prompts = requests.iter().map(|it| it.prompt.as_str());
    prompts.clone().take(3).find(|prompt| prompt.len() >= GOAL_BYTES).or(prompts.next())
}

/// What the person said to steer the agent, oldest first: their answers and refusals, what they
/// typed after an interruption, and messages that are worded as a correction or a rule.
pub fn corrections(requests: &[Request]) -> Vec<&str> {
    static CORRECTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?ix)^\W*(?:no|nope|not|wait|stop|actually|wrong|undo|revert)\b
            |\b(?:don['’]?t|do\ not|never|always|instead|rather\ than|should\ ?n['’o]?t|must|from\ now\ on
                 |i\ (?:said|meant|told\ you)|that['’]?s\ (?:not|wrong)|correction)\b",
        )
        .expect("a valid pattern")
    });
    /// Further on, such words are mostly those of a paste.
    const OPENING_BYTES: usize = 300;
    let (goal, mut was_interrupted, mut said) = (goal(requests), false, Vec::new());
    for Request { prompt, inputs, cut_short } in requests {
        let opening = &prompt[..prompt.floor_char_boundary(OPENING_BYTES)];
        let redirects = was_interrupted && prompt.len() >= GOAL_BYTES;
        if Some(prompt.as_str()) != goal && (redirects || CORRECTS.is_match(opening)) {
            said.push(prompt.as_str());
        }
        said.extend(inputs.iter().map(String::as_str));
        was_interrupted = *cut_short;
    }
    said.into_iter().unique().collect()
}

/// The tasks on the agent's own list that are not done.
pub fn open_tasks<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<String> {
    let (mut listed, mut numbered) = (Vec::new(), IndexMap::new());
    for event in events.filter(|event| event.kind == Kind::Task) {
        let (number, status) = event.subject.split_once(' ').unwrap_or((&event.subject, ""));
        let name = event.text.lines().next();
        if number.is_empty() {
            listed = event.text.lines().filter_map(|line| line.strip_prefix("- [ ] ")).collect();
        } else if matches!(status, "completed" | "deleted") {
            numbered.shift_remove(number);
        } else if let Some(name) = name.filter(|_| !status.is_empty()) {
            numbered.insert(number, name);
        }
    }
    listed.into_iter().chain(numbered.into_values()).map(str::to_owned).collect()
}

/// The hash and subject of each commit. An amend replaces the one that it rewrote.
pub fn commits<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<(String, String)> {
    let (mut commits, mut amends) = (Vec::<(String, String)>::new(), false);
    for Event { kind, subject: hash, text, .. } in events {
        if *kind == Kind::Command {
            amends = text.contains("--amend");
        } else if *kind == Kind::Commit {
            let is_same = |it: &&mut (String, String)| {
                it.1 == *text && (amends || hash.is_empty() || it.0.is_empty() || it.0 == *hash)
            };
            match commits.iter_mut().rfind(is_same) {
                Some(known) if !hash.is_empty() => known.0.clone_from(hash),
                Some(_) => {}
                None => commits.push((hash.clone(), text.clone())),
            }
        }
    }
    commits
}

/// The last failure that nothing has put right since.
///
/// A command is put right by running its like again, or by a commit. One that only looked for
/// something, or another tool's call, is put right by whatever the agent did next.
pub fn standing_failure<'a>(events: &[&'a Event]) -> Option<&'a Event> {
    let is_a_command = |call: &str, earlier: &[&Event]| {
        let start = call.trim_end_matches('…');
        earlier.iter().any(|it| it.kind == Kind::Command && it.text.starts_with(start))
    };
    let stands = |&(at, failure): &(usize, &&Event)| {
        let (call, mut later) = (&failure.subject, events[at + 1..].iter());
        if !is_a_command(call, &events[..at]) || tool_output::only_reads(call) {
            return !later.any(|it| matches!(it.kind, Kind::Command | Kind::Edit | Kind::Reply));
        }
        let purposes = tool_output::purposes(call);
        let mut rerun = Vec::new();
        for event in later {
            match event.kind {
                Kind::Commit => return false,
                Kind::Command => rerun.extend(tool_output::purposes(&event.text)),
                _ => {}
            }
        }
        !purposes.iter().any(|purpose| rerun.contains(purpose))
    };
    let failures = events.iter().enumerate().filter(|(_, event)| event.kind == Kind::Failure);
    failures.rev().take(MAX_FAILURES).find(stands).map(|(_, failure)| *failure)
}
