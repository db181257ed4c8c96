//! Whether Codex will run our hooks. It keeps, in its config, a hash of each entry that a person
//! has trusted. We only read that: trust is the person's to give.

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stillroom::{files::canonical, v1::Check};
use toml_edit::{DocumentMut, Item};

use super::check::{ok, warning};
use crate::setup::{
    edit::{file, hooks::InstalledHook, toml},
    profile::{Part, Profile},
};

/// What Codex assumes where an entry names none.
const USUAL_TIMEOUT_SECONDS: u32 = 600;

/// `None` if Codex's config cannot be read, which another check reports.
pub fn check(profile: &Profile, ours: &[InstalledHook]) -> Option<Check> {
    let config = toml::parse(&file::read(&profile.path(Part::Server)).ok()?.unwrap_or_default());
    let config = config.ok()?;
    let switches = ["hooks", "codex_hooks"].map(|name| toml::get(&config, &["features", name]));
    if switches.into_iter().flatten().any(is_off) {
        let fix = "Turn them on under [features] in Codex's config.toml.";
        return Some(warning("trust", "Codex has all hooks turned off", fix));
    }
    let skipped = ours.iter().filter(|entry| !is_trusted(&config, profile, entry));
    Some(match skipped.map(|entry| &entry.event).join(", ").as_str() {
        "" => ok("trust", "Codex trusts the hooks"),
        events => warning(
            "trust",
            format!("Codex skips the hooks that are not trusted, or have changed since: {events}"),
            "Start `codex`, type /hooks, and trust stillroom's.",
        ),
    })
}

fn is_trusted(config: &DocumentMut, profile: &Profile, entry: &InstalledHook) -> bool {
    let (event, (group, handler)) = (snake_case(&entry.event), entry.place);
    let hash = hash(&event, entry);
    [profile.folder.clone(), canonical(&profile.folder)].iter().any(|folder| {
        let key = format!("{}/hooks.json:{event}:{group}:{handler}", folder.display());
        let state = |name| toml::get(config, &["hooks", "state", &key, name]);
        state("trusted_hash").and_then(Item::as_str) == Some(&hash)
            && !state("enabled").is_some_and(is_off)
    })
}

/// As Codex computes it: over compact JSON with sorted keys, and defaults filled in.
fn hash(event: &str, entry: &InstalledHook) -> String {
    let (matcher, Value::Object(written)) = entry.as_written() else { return String::new() };
    let mut handler = json!({ "async": false, "timeout": USUAL_TIMEOUT_SECONDS });
    for (key, value) in written {
        handler[key] = value;
    }
    let mut identity = json!({ "event_name": event, "hooks": [handler] });
    if let Some(matcher) = matcher {
        identity["matcher"] = matcher;
    }
    identity.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn is_off(switch: &Item) -> bool {
    switch.as_bool() == Some(false)
}

fn snake_case(event: &str) -> String {
    let words = event.as_bytes().chunk_by(|_, next| !next.is_ascii_uppercase());
    words.map(String::from_utf8_lossy).join("_").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setup::edit::hooks;

    #[test]
    fn the_hash_is_the_one_that_codex_gave() {
        let text = r#"{"hooks": {"PostToolUse": [{"matcher": "Bash|apply_patch",
            "hooks": [{"type": "command", "command": "/x/stillroom hook", "timeout": 3}]}]}}"#;
        assert_eq!(
            hash(&snake_case("PostToolUse"), &hooks::list(text).unwrap()[0]),
            "sha256:06dca8a5815c3b9a7606e3084ef3fb6caec4044517681a07d637e768e9ebffb3"
        );
    }
}
