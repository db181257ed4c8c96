//! What is worth keeping of an edit, and of what a command printed. Pure.
//!
//! A text is redacted before lines are picked from it, since another line may show the secret.

use std::{borrow::Cow, iter, sync::LazyLock};

use foldhash::HashSet;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use crate::redact::redact;

/// What these print is the content of files or a list of them, however much it looks like an error.
const READERS: &[&str] = &[
    "awk", "cat", "cd", "cut", "diff", "echo", "fd", "find", "grep", "head", "jq", "ls", "nl",
    "printf", "pwd", "rg", "sed", "sort", "tail", "tr", "tree", "true", "uniq", "wc", "xargs",
];
const GIT_READERS: &[&str] =
    &["blame", "branch", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"];

/// What these print came from us. Keeping it would bring back what is later forgotten or rejected.
const OUR_PROGRAMS: &[&str] = &["stillroom", "knowbrew", "ag-ledger", "almanac"];

/// A longer line is data.
const MAX_ERROR_LINE_BYTES: usize = 1_000;
const MAX_ERROR_LINES: usize = 40;

/// For text in lower case, where a search is several times faster than one that ignores case.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"error|exception|traceback|panic|fatal|fail|warning|denied|refused|rejected|conflict|undefined|unexpected|invalid|unable to|cannot|can't|could not|not found|no such|timed out|deprecated",
    )
});

fn pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

/// The words of each simple command in a script, from its program on.
fn simple_commands(script: &str) -> impl Iterator<Item = Vec<&str>> {
    let mut quote = None;
    let parts = script.split(move |character| {
        match quote {
            None if matches!(character, '"' | '\'') => quote = Some(character),
            Some(open) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && matches!(character, ';' | '|' | '\n' | '(')
    });
    let words = parts.flat_map(|part| part.split("&&")).map(|part| {
        let is_prefix = |word: &&str| word.contains('=') || matches!(*word, "env" | "time" | "do");
        part.split_whitespace().skip_while(is_prefix).collect_vec()
    });
    words.filter(|words| !words.is_empty())
}

fn program<'a>(words: &[&'a str]) -> &'a str {
    words[0].rsplit('/').next().unwrap_or_default()
}

pub fn only_reads(script: &str) -> bool {
    simple_commands(script).all(|words| reads(&words))
}

/// Whether anything is kept of what a script prints when it succeeds.
pub fn needs_output(script: &str) -> bool {
    !only_reads(script) || may_commit(script) || opens_a_pull_request(script)
}

fn may_commit(script: &str) -> bool {
    ["commit", "cherry-pick", "revert", "rebase"].iter().any(|verb| script.contains(verb))
}

fn opens_a_pull_request(script: &str) -> bool {
    script.contains(" pr create") || script.contains(" mr create")
}

fn reads(words: &[&str]) -> bool {
    match program(words) {
        // The errors in a log file did happen.
        "cat" | "head" | "tail" if words.iter().any(|word| word.ends_with(".log")) => false,
        "git" => words[1..].iter().take(3).any(|word| GIT_READERS.contains(word)),
        other => READERS.contains(&other),
    }
}

/// What a script is run for: each program that does more than read, with its subcommand.
pub fn purposes(script: &str) -> Vec<(&str, Option<&str>)> {
    let is_subcommand = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let commands = simple_commands(script).filter(|words| !reads(words));
    commands.map(|words| (program(&words), words.get(1).copied().filter(is_subcommand))).collect()
}

pub fn is_our_own(script: &str) -> bool {
    let only_writes = |word: &&str| word.starts_with("app") || matches!(*word, "=" | "sync");
    simple_commands(script).any(|words| {
        OUR_PROGRAMS.contains(&program(&words)) && !words[1..].iter().take(1).any(only_writes)
    })
}

/// The lines that look like errors, each once.
pub fn error_lines(output: &str) -> String {
    let lines = pick_errors(output);
    match if lines.is_empty() { output.into() } else { redact(output) } {
        Cow::Borrowed(_) => lines,
        Cow::Owned(redacted) => pick_errors(&redacted),
    }
}

/// Whether a text starts as a refusal or a failure does.
pub fn starts_as_an_error(text: &str) -> bool {
    let start = text[..text.floor_char_boundary(40)].to_ascii_lowercase();
    ERROR.is_match(&start) || start.starts_with("aborted")
}

fn pick_errors(output: &str) -> String {
    static ALL_IS_WELL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^\s*(?:ok\b|=== |--- pass|\(pass\)|pass\b)|\b0 (?:fail|error)|\.\.\. ok$")
    });
    let (lower_case, mut end) = (output.to_ascii_lowercase(), 0);
    let lines = iter::from_fn(|| {
        let found = ERROR.find_at(&lower_case, end)?.start();
        let start = output[..found].rfind('\n').map_or(0, |at| at + 1);
        end = output[found..].find('\n').map_or(output.len(), |length| found + length);
        Some(output[start..end].trim())
    });
    let errors =
        lines.filter(|line| line.len() <= MAX_ERROR_LINE_BYTES && !ALL_IS_WELL.is_match(line));
    let mut errors = errors.unique();
    let kept = errors.by_ref().take(MAX_ERROR_LINES).collect_vec();
    kept.into_iter().chain(errors.next().map(|_| "[…]")).join("\n")
}

/// The short hash and the subject of each commit that git says it has made.
pub fn commits<'a>(script: &str, output: &'a str) -> Vec<(&'a str, &'a str)> {
    static MADE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\[(?:detached HEAD|\S+)(?: \([^)]*\))? ([0-9a-f]{7,40})\] (.*)$")
            .expect("a valid pattern")
    });
    if !may_commit(script) {
        return Vec::new();
    }
    MADE.captures_iter(output).map(|found| found.extract::<2>().1.into()).collect()
}

/// The subject that a script gives to `git commit`, for when git's own report is silenced or cut.
pub fn commit_subject(script: &str) -> Option<&str> {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?x)(?:^|[;&|\n(])\s*(?:\w+=\S*\s+)*git\s+(?:-[Cc]\s+\S+\s+)*commit\s(?:[^\n;&|]*?\s)??
            (?:-[a-z]*m|--message|-[a-z]*F\s*-|--file[=\s]-)[=\s]*
            (?:(?:"\$\(cat\s*)?<<[^\n]*\n\s*([^\n]+)|"([^"\n$]+)["\n]|'([^'\n]+))"#,
        )
        .expect("a valid pattern")
    });
    let is_real = script.contains("commit") && !script.contains("--dry-run");
    Some(MESSAGE.captures(is_real.then_some(script)?)?.extract::<1>().1[0])
}

/// The address of a pull request that the command opened.
pub fn pull_request<'a>(script: &str, output: &'a str) -> Option<&'a str> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"https://[!-~]+/(?:pull|merge_requests)/[0-9]+"));
    ADDRESS.find(opens_a_pull_request(script).then_some(output)?).map(|found| found.as_str())
}

/// The branch that git says it has switched to, in the folder that the command began in.
pub fn new_branch<'a>(script: &str, output: &'a str) -> Option<&'a str> {
    let switches = script.contains("git checkout") || script.contains("git switch");
    let stays = simple_commands(script).all(|words| program(&words) != "cd");
    let mut lines = (switches && stays).then_some(output)?.lines();
    lines.rfind(|line| line.starts_with("Switched to "))?.split('\'').nth(1)
}

/// The lines of `new` that `old` lacks.
pub fn added_lines(old: &str, new: &str) -> String {
    let new = redact(new);
    let old = if matches!(new, Cow::Owned(_)) { redact(old) } else { old.into() };
    let old: HashSet<_> = old.lines().map(str::trim).collect();
    code(new.lines().filter(|line| !old.contains(line.trim())))
}

/// The lines that a diff or a patch adds.
pub fn added_by_diff<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut context, mut new) = (String::new(), String::new());
    for line in lines.filter(|line| !line.starts_with("+++ ")) {
        match line.split_at_checked(1) {
            Some(("+", added)) => new.extend([added, "\n"]),
            Some((" ", kept)) => {
                context.extend([kept, "\n"]);
                new.extend([kept, "\n"]);
            }
            _ => {}
        }
    }
    added_lines(&context, &new)
}

/// Without indentation, and without the lines that are only punctuation.
fn code<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_only_reads_if_all_its_commands_do() {
        assert!(only_reads("cd a && rg 'x|make' src | head -3; git -C b log"));
        assert!(!only_reads("cat a | python3") && !only_reads("RUST_LOG=1 cargo test 2>&1 | tail"));
        assert!(is_our_own("cd a && ~/bin/stillroom search x") && !is_our_own("cd stillroom"));
        assert!(!is_our_own("make && ag-ledger append done") && !is_our_own("almanac = load()"));
        assert!(!only_reads("tail server.log"));
    }

    #[test]
    fn errors_are_told_from_tests_that_passed() {
        let output =
            "test a_failure_is_named ... ok\nwarning: unused x\nwarning: unused x\n0 failed";
        assert_eq!(error_lines(output), "warning: unused x");
    }

    #[test]
    fn git_names_what_it_did() {
        let output = "Switched to a new branch 'fix/a'\n[fix/a (root-commit) 1a2b3c4] Add a\n";
        let script = "git checkout -b fix/a && git commit -m 'Add a'";
        assert_eq!(commits(script, output), [("1a2b3c4", "Add a")]);
        assert_eq!(new_branch(script, output), Some("fix/a"));
        assert_eq!(commits("cat notes", output), []);
        assert_eq!(new_branch(&format!("cd ../other && {script}"), output), None);
    }

    #[test]
    fn a_quiet_commit_is_known_by_its_message() {
        for script in [
            "git add . && git commit -qm 'Add a'",
            "git -C a commit -q --no-verify -m \"Add a\n\nBecause\" | tail -1",
            "git commit -q -m \"$(cat <<'EOF'\nAdd a\n\nBecause\nEOF\n)\"",
            "cd a; git commit -q -F - <<EOF\nAdd a\nEOF",
        ] {
            assert_eq!(commit_subject(script), Some("Add a"), "{script}");
        }
        for script in ["echo git commit -m 'a'", "git commit -m \"$a\"", "git commit; x -m 'a'"] {
            assert_eq!(commit_subject(script), None, "{script}");
        }
    }

    #[test]
    fn lines_are_picked_after_their_neighbours_have_shown_a_secret() {
        let private = |text| format!("<private>\n{text}\n</private>");
        let diff = [" - name: DB_PASSWORD", "+  value: 9f86d081884c7d659a2feaa0c55ad015"];
        assert!(!added_lines(&private("old"), &private("salary")).contains("salary"));
        assert!(!added_by_diff(diff.into_iter()).contains("9f86"));
        assert!(!error_lines(&private("a loan was denied")).contains("loan"));
    }

    #[test]
    fn only_new_lines_count_as_added() {
        assert_eq!(added_lines("a();\n}", "  a();\n  b();\n}\n{"), "b();");
        assert_eq!(added_by_diff("+++ b/a\n-old\n+new\n same".lines()), "new");
    }
}
