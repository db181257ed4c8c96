//! Keys whose values name other notes.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checked_name;
use crate::fs::front_matter::Fields;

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

/// The name in `[[folder/name.md#heading|label]]`, where all but the name is optional.
fn target(link: &str) -> &str {
    let inner = link.trim_start_matches('[').trim_end_matches(']');
    let path = inner.split(['|', '#']).next().unwrap_or(inner).trim();
    let file = path.rsplit('/').next().unwrap_or(path);
    file.strip_suffix(".md").unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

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
