//! Where model calls go, what providers answer, and what it all costs.

mod destination;
mod providers;
mod spend;

use std::fs;

use crate::support::Home;

/// Summarises every turn and finds no claim. Adds the variables and input of a draft to `~/calls`.
const CLAUDE: &str = r#"
case $1 in auth) exit;; esac
input=$(cat)
case $input in *'"task":"extract"'*) echo '{"is_error":false,"structured_output":{"knowledge":[]}}'; exit;; esac
echo "$(env | grep -E '^(ANTHROPIC|CLAUDE_CODE_USE|AWS|HTTPS)_' | sort | xargs) $input" >>~/calls
case $input in *poison*) exit 3;; esac
turns=$(echo "$input" | grep -o '"id":"t[0-9]*"' | sed 's/.*/{&,"summary":"Asked.","types":[]}/' | paste -sd, -)
echo "{\"is_error\":false,\"structured_output\":{\"turns\":[$turns]}}"
"#;

/// A home whose backend is a stand-in for `claude`, and the PATH that finds it.
fn with_claude(more_config: &str) -> (Home, String) {
    let home = Home::new();
    home.write_config(&format!("llm.backend = 'claude-cli'\n{more_config}"));
    let path = home.install("claude", CLAUDE);
    (home, path)
}

fn calls(home: &Home) -> Vec<String> {
    fs::read_to_string(home.join("calls")).unwrap_or_default().lines().map(Into::into).collect()
}

fn drawn(home: &Home) -> usize {
    let turns = home.json(&["feedstock", "--limit", "1000"])["results"].take();
    turns.as_array().unwrap().iter().filter(|turn| turn["summary"] != "").count()
}
