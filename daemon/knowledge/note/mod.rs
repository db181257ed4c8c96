//! The formats of the vault's Markdown notes. Nothing here does I/O.
//!
//! Notes are read as leniently as editors write them, and written as strictly as knowbrew reads
//! them: its keys, in its order. The body of a claim or a document is redacted as it is read, so
//! a secret that a person types into one reaches no index, agent or model.

mod claim;
mod document;
mod feedstock;
mod master;
pub mod merge;
pub mod sections;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use similar::TextMerge;

pub use self::{
    claim::{Claim, Status},
    document::Document,
    master::{ClaimType, Inject, Scope, Subject, Template},
    sections::Sections,
};
use crate::fs::front_matter::{self, Field, Fields, Yaml};

/// A kind of note that can be read.
pub trait Parse: Sized {
    /// `stem` is the file's name without `.md`.
    fn parse(stem: &str, text: &str) -> Result<Self>;
}

/// A kind of note that we also write.
pub trait Render: Parse {
    /// Every key that we know, in order.
    fn fields(&self) -> Vec<Field>;

    fn body(&self) -> &str;

    fn render(&self) -> String {
        front_matter::render(&self.fields(), self.body())
    }

    /// Whether both would be written alike, even if only one has its links resolved.
    fn reads_like(&self, other: &Self) -> bool {
        self.fields() == other.fields() && self.body() == other.body()
    }

    /// Brings a note of an older format up to the one that we write.
    fn upgrade(text: &str) -> Result<String> {
        Ok(text.to_owned())
    }

    /// Changes `text`, which must still say what `self` does, to say what `after` does.
    ///
    /// Only what differs is touched, so the user's own keys, comments and layout survive.
    fn revise(&self, after: &Self, stem: &str, text: &str) -> Result<String> {
        let says =
            |text: &str, note: &Self| Self::parse(stem, text).is_ok_and(|it| it.reads_like(note));
        ensure!(says(text, self), "it was edited meanwhile");
        let written = Fields::parse(text)?.1;
        let body = (self.body() != after.body()).then(|| {
            // A body is redacted as it is read. What the user typed there stays in the file.
            let merge = TextMerge::from_lines(self.body(), &*written, after.body());
            if merge.is_conflicted() { after.body().to_owned() } else { merge.to_string() }
        });
        let revised = front_matter::edit(
            &Self::upgrade(text)?,
            &self.fields(),
            &after.fields(),
            body.as_deref(),
        )?;
        ensure!(says(&revised, after), "its front matter is too unusual to change safely");
        Ok(revised)
    }
}

/// Accepts a name that is safe as a file's name and inside a link, such as any that Obsidian allows.
pub fn checked_name(name: &str) -> Result<String> {
    ensure!(
        (1..=255).contains(&name.len())
            && name.trim() == name
            && !name.starts_with('.')
            && !name.contains(|it: char| it.is_control() || r"/\[]|#".contains(it)),
        r"{name:?} is not a name: it cannot start with a dot, or hold any of / \ [ ] | #"
    );
    Ok(name.to_owned())
}

pub trait Links {
    fn links(&self, key: &str) -> Result<BTreeSet<String>>;

    fn link(&self, key: &str) -> Result<Option<String>>;
}

impl Links for Fields {
    fn links(&self, key: &str) -> Result<BTreeSet<String>> {
        self.texts(key)?.iter().map(|link| checked_name(target(link))).collect()
    }

    fn link(&self, key: &str) -> Result<Option<String>> {
        self.text(key)?.map(|link| checked_name(target(&link))).transpose()
    }
}

/// How a note spells its links to claims and feedstocks that were renamed: the file name by id.
///
/// Obsidian rewrites every link to a note that it renames. We go by ids, and write links back as
/// they were.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spellings(BTreeMap<String, String>);

/// The id of each renamed note, by its file name.
pub type RenamedNotes = HashMap<String, String>;

impl Spellings {
    /// Turns a link into an id, and remembers how it was spelled.
    fn resolve(&mut self, link: &mut String, renamed: &RenamedNotes) {
        if let Some(id) = renamed.get(link) {
            self.0.insert(id.clone(), mem::replace(link, id.clone()));
        }
    }

    fn resolve_all(&mut self, links: &mut BTreeSet<String>, renamed: &RenamedNotes) {
        for mut link in mem::take(links) {
            self.resolve(&mut link, renamed);
            links.insert(link);
        }
    }

    fn link(&self, id: &str) -> Yaml {
        Yaml::link(self.0.get(id).map_or(id, String::as_str))
    }

    fn links(&self, ids: &BTreeSet<String>) -> Yaml {
        Yaml::links(ids.iter().map(|id| self.0.get(id).unwrap_or(id)).collect::<BTreeSet<_>>())
    }
}

/// The name in `[[folder/name.md#heading|label]]`, where all but the name is optional.
fn target(link: &str) -> &str {
    let inner = link.trim_start_matches('[').trim_end_matches(']');
    let path = inner.split(['|', '#']).next().unwrap_or(inner).trim();
    let file = path.rsplit('/').next().unwrap_or(path);
    file.strip_suffix(".md").unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use std::{fs, path::Path};

    use super::*;
    use crate::{knowledge::vault::scan, mutation, store::history::turns::Feedstock};

    fn assert_rendered_alike<N: Render>(folder: &str) {
        let vault = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/knowbrew-vault");
        let entries = scan::list(&vault.join(folder)).unwrap();
        assert!(!entries.is_empty());
        for (row, note) in entries.into_iter().map(scan::load::<N>) {
            assert_eq!(note.unwrap().render(), fs::read_to_string(row.path).unwrap());
        }
    }

    #[test]
    fn notes_are_written_byte_for_byte_as_knowbrew_writes_them() {
        assert_rendered_alike::<Feedstock>("feedstocks");
        assert_rendered_alike::<Claim>("knowledge");
        assert_rendered_alike::<Document>("documents");
    }

    proptest! {
        #![proptest_config(mutation::config())]

        #[test]
        fn fuzz_a_damaged_note_is_refused_or_can_be_changed_safely(
            text in mutation::damaged_text(&[
                &Claim::example("a", Status::Active, "Tabs are used.").render(),
                include_str!("../../../prompts/masters/templates/decisions.md"),
            ]),
        ) {
            let _ = (Template::parse("a", &text), Subject::parse("a", &text), Feedstock::parse("a", &text));
            if let Ok(claim) = Claim::parse("a", &text) {
                let flipped = Claim { approved: !claim.approved, ..claim.clone() };
                if let Ok(revised) = claim.revise(&flipped, "a", &text) {
                    prop_assert_eq!(Claim::parse("a", &revised).unwrap(), flipped);
                }
            }
        }
    }

    fn fields(yaml: &str) -> Fields {
        Fields::parse(&format!("---\n{yaml}\n---\n")).unwrap().0
    }

    #[test]
    fn a_link_is_read_in_every_shape() {
        for link in ["app", "\"[[app]]\"", "[[app]]", "'[[masters/subjects/app.md|The app]]'"] {
            let subject = fields(&format!("subject: {link}")).link("subject").unwrap();
            assert_eq!(subject.as_deref(), Some("app"), "{link}");
        }
    }

    #[test]
    fn a_link_cannot_name_a_place_outside_its_folder() {
        assert!(fields("subject: ..").link("subject").is_err());
        assert_eq!(fields("subject: ../../app").link("subject").unwrap().unwrap(), "app");
    }
}
