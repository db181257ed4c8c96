//! Which files a tool call reads or edits. Pure.
//!
//! Most agents' tools name their file. Codex edits by patch and reads through the shell, so
//! there the names are picked out of the text.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

const PATCH_HEADINGS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

/// Programs that show or change the files among their arguments.
const FILE_PROGRAMS: [&str; 12] =
    ["awk", "bat", "cat", "grep", "head", "less", "more", "nl", "rg", "sed", "tail", "tee"];
const SHELLS: [&str; 3] = ["bash", "sh", "zsh"];

/// A path, which may be relative to the session's folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mention {
    File(PathBuf),
    /// A word of a shell command. It counts only if there is such a file.
    Argument(PathBuf),
}

pub fn named_by(tool_input: &Value) -> Vec<Mention> {
    let field = |keys: &[&str]| keys.iter().map(|&key| &tool_input[key]).find(|it| !it.is_null());
    if let Some(path) =
        field(&["file_path", "notebook_path", "filePath", "path"]).and_then(Value::as_str)
    {
        return vec![Mention::File(path.into())];
    }
    let command =
        match field(&["command", "cmd", "patch", "patchText", "input"]).unwrap_or(tool_input) {
            Value::String(command) => command.clone(),
            Value::Array(words) => shell_words::join(words.iter().filter_map(Value::as_str)),
            _ => return Vec::new(),
        };
    let folder = Path::new(tool_input["workdir"].as_str().unwrap_or_default());
    let patched = patched(&command).map(|path| Mention::File(folder.join(path))).collect_vec();
    let mentions =
        if patched.is_empty() { arguments(&command, folder.to_owned()) } else { patched };
    mentions.into_iter().unique().collect()
}

fn patched(patch: &str) -> impl Iterator<Item = &str> {
    let path = |line| PATCH_HEADINGS.iter().find_map(|heading| str::strip_prefix(line, heading));
    patch.lines().filter_map(path).map(str::trim)
}

/// Nothing is run or expanded. Operators are set apart even inside quotes, which spoils a
/// pattern but hardly a file's name.
fn arguments(script: &str, mut folder: PathBuf) -> Vec<Mention> {
    let spaced = script.replace(['|', '&', ';', '\n', '(', ')'], " ; ").replace(['<', '>'], " ");
    let words = shell_words::split(&spaced).unwrap_or_default();
    let mut mentions = Vec::new();
    for command in words.split(|word| word == ";") {
        let Some((program, rest)) = command.split_first() else { continue };
        let mut operands = rest.iter().filter(|word| !word.starts_with('-'));
        match program.rsplit('/').next().unwrap_or(program) {
            "cd" => folder.extend(operands.next()),
            shell if SHELLS.contains(&shell) => {
                mentions
                    .extend(operands.take(1).flat_map(|inner| arguments(inner, folder.clone())));
            }
            program if FILE_PROGRAMS.contains(&program) => {
                mentions.extend(operands.map(|word| Mention::Argument(folder.join(word))));
            }
            _ => {}
        }
    }
    mentions
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn named(tool_input: Value) -> String {
        let show = |mention| match mention {
            Mention::File(path) => path.display().to_string(),
            Mention::Argument(path) => format!("{}?", path.display()),
        };
        named_by(&tool_input).into_iter().map(show).join(" ")
    }

    #[test]
    fn each_agents_way_to_name_a_file_is_understood() {
        let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n+*** Add File: c\n";
        for (input, expected) in [
            (json!({ "file_path": "/a b.rs", "content": "cat x" }), "/a b.rs"),
            (json!({ "command": patch }), "a.rs b.rs"),
            (
                json!({ "command": format!("apply_patch <<'E'\n{patch}E"), "workdir": "/w" }),
                "/w/a.rs /w/b.rs",
            ),
            (json!({ "command": "cd src&&nl -ba 'a b.rs'|sed -n 1,9p" }), "src/a b.rs? src/1,9p?"),
            (json!({ "command": ["/bin/bash", "-lc", "cat a; rm b"] }), "a?"),
            (json!({ "command": "cargo test a.rs" }), ""),
            (json!({ "command": "cat 'a" }), ""),
            (json!(7), ""),
        ] {
            assert_eq!(named(input.clone()), expected, "{input}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_read_is_found_whatever_follows_it(rest in r"(sh |cd |cat |[a-c金 ;|&<>()/-]){0,30}") {
            let found = named_by(&json!({ "command": format!("cat first {rest}") }));
            prop_assert_eq!(&found[0], &Mention::Argument("first".into()));
        }
    }
}
