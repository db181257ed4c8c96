//! One change to a file, and how to take it back without losing what a person did since. Pure.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use similar::TextMerge;
use stillroom::text::without_bom;

use super::tree::Content;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Inside the wiki.
    pub path: PathBuf,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

/// A person has changed the very lines that would be taken back.
#[derive(Debug, PartialEq)]
pub struct Conflict;

impl Change {
    /// What a file that holds `now` would hold without this change.
    pub fn reverted_in(&self, now: Option<&Content>) -> Result<Option<Content>, Conflict> {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        if is_alike(now, after) {
            return Ok(self.before.clone());
        }
        if now.is_none() || is_alike(now, before) {
            return Ok(now.cloned());
        }
        let [Some(base), Some(now), Some(before)] = [after, now, before].map(|it| it?.text())
        else {
            return Err(Conflict);
        };
        let merge = TextMerge::from_lines(base, now, before);
        if merge.is_conflicted() {
            Err(Conflict)
        } else {
            Ok(Some(Content::Text(merge.to_string())))
        }
    }
}

/// Claude Code reports a file without its carriage returns and byte-order mark.
pub fn is_alike(one: Option<&Content>, other: Option<&Content>) -> bool {
    let plain = |content: Option<&Content>| Some(without_bom(content?.text()?).replace('\r', ""));
    one == other || plain(one).is_some_and(|text| Some(text) == plain(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_agents_part_is_taken_back() {
        let text = |text: Option<&str>| text.map(|text| Content::Text(text.into()));
        let (old, new) = (Some("a\nb\nc\n"), Some("A\nb\nc\n"));
        for (before, now, expected) in [
            (old, new, Ok(old)),
            (old, old, Ok(old)),
            (old, None, Ok(None)),
            (old, Some("A\nb\nc\nmine\n"), Ok(Some("a\nb\nc\nmine\n"))),
            (old, Some("mine\nb\nc\n"), Err(Conflict)),
            (None, new, Ok(None)),
            (None, Some("A\nb\nc\nmine\n"), Err(Conflict)),
        ] {
            let change = Change { path: PathBuf::new(), before: text(before), after: text(new) };
            assert_eq!(change.reverted_in(text(now).as_ref()), expected.map(text), "{now:?}");
        }
    }
}
