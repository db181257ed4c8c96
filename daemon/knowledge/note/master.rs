//! The notes in `masters/`, with which the user steers the pipeline. A file's stem is its name.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::{Links, Parse, Render, checked_name};
use crate::fs::front_matter::{Field, Fields, Yaml};

/// What belongs to a subject or type, and what does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub definition: Option<String>,
    pub example: Option<String>,
    pub includes: Vec<String>,
    pub excludes: Vec<String>,
}

impl Scope {
    fn read(fields: &Fields) -> Result<Self> {
        Ok(Self {
            definition: fields.text("definition")?,
            example: fields.text("example")?,
            includes: fields.texts("includes")?,
            excludes: fields.texts("excludes")?,
        })
    }
}

/// What claims are about: usually a repository.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    pub name: String,
    pub scope: Scope,
    /// Folders, globs and remotes.
    pub aliases: BTreeSet<String>,
    /// The names of the templates to distill.
    pub documents: BTreeSet<String>,
    /// The folders and globs among the aliases, with `~` and symbolic links resolved on this
    /// machine. They are filled in when the masters are loaded.
    pub resolved_folders: Vec<String>,
}

impl Parse for Subject {
    fn parse(stem: &str, text: &str) -> Result<Self> {
        let name = checked_name(stem)?;
        let (fields, _) = Fields::parse(text)?;
        let aliases = fields.texts("aliases")?.into_iter().collect();
        Ok(Self {
            name,
            scope: Scope::read(&fields)?,
            aliases,
            documents: fields.links("documents")?,
            resolved_folders: Vec::new(),
        })
    }
}

impl Render for Subject {
    fn fields(&self) -> Vec<Field> {
        vec![
            ("definition", self.scope.definition.as_deref().map(Yaml::text)),
            ("example", self.scope.example.as_deref().map(Yaml::text)),
            ("includes", Yaml::texts(&self.scope.includes).unless_empty()),
            ("excludes", Yaml::texts(&self.scope.excludes).unless_empty()),
            ("aliases", Yaml::texts(&self.aliases).unless_empty()),
            ("documents", Yaml::links(&self.documents).unless_empty()),
        ]
    }

    fn body(&self) -> &str {
        ""
    }
}

/// A kind of claim that is worth keeping.
#[derive(Clone, Debug, PartialEq)]
pub struct ClaimType {
    pub name: String,
    pub scope: Scope,
}

impl Parse for ClaimType {
    fn parse(stem: &str, text: &str) -> Result<Self> {
        let scope = Scope::read(&Fields::parse(text)?.0)?;
        ensure!(scope.definition.is_some(), "`definition` is missing");
        Ok(Self { name: checked_name(stem)?, scope })
    }
}

/// The brief for a document.
#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub description: String,
    /// The document's file name.
    pub output: String,
    pub purpose: String,
    pub readers: Vec<String>,
    pub covers: Vec<String>,
    pub excludes: Vec<String>,
    pub completion: Vec<String>,
    pub inject: Option<Inject>,
    pub outline: String,
}

/// Which sessions are given a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inject {
    Always,
    /// Those that start in a place of the subject.
    Subject,
}

impl Parse for Template {
    fn parse(stem: &str, text: &str) -> Result<Self> {
        let (fields, outline) = Fields::parse(text)?;
        ensure!(!outline.is_empty(), "it has no outline");
        let output = fields.require("output", Fields::text)?;
        ensure!(
            output.ends_with(".md") && !output.starts_with('.') && !output.contains(['/', '\\']),
            "`output` must be a plain file name that ends in .md"
        );
        let inject = match fields.text("inject")?.as_deref() {
            None => None,
            Some("always") => Some(Inject::Always),
            Some("subject") => Some(Inject::Subject),
            Some(_) => bail!("`inject` must be `always` or `subject`"),
        };
        Ok(Self {
            name: checked_name(stem)?,
            description: fields.require("description", Fields::text)?,
            output,
            purpose: fields.require("purpose", Fields::text)?,
            readers: fields.texts("readers")?,
            covers: fields.texts("covers")?,
            excludes: fields.texts("excludes")?,
            completion: fields.texts("completion")?,
            inject,
            outline,
        })
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn an_output_stays_in_its_folder() {
        let parse = |output| {
            Template::parse(
                "t",
                &format!("---\ndescription: d\npurpose: p\noutput: {output}\n---\n# T"),
            )
        };
        assert!(parse("決定.md").is_ok());
        for output in ["../up.md", "/abs.md", ".hidden.md", "script.sh"] {
            assert!(parse(output).is_err(), "{output}");
        }
    }
}
