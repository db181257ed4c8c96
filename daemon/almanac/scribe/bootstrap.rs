//! Has an agent write a wiki's first pages. What they are about is for its prompt to say.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::Local;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::text::{counted, cut_end, one_line, read_file};
use uuid::Uuid;

use super::{
    Caller, Report, Scribe,
    run::{Role, Run},
};
use crate::{
    almanac::{Wiki, registry::Naming},
    fault::Fault,
    model::agent::AgentOptions,
};

const MAX_TURNS: u32 = 100;
const DESCRIPTION_BYTES: usize = 200;

const BOOTSTRAPPER: Role = Role {
    name: "bootstrap",
    prompt: include_str!("../../../prompts/bootstrap.md"),
    may_write: true,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bootstrap {
    pub folder: PathBuf,
    /// Whether a person named the folder. It then need not be in a git repository.
    pub is_named: bool,
    pub model: Option<String>,
    pub force: bool,
}

impl Scribe {
    pub(super) async fn bootstrap(
        &self,
        request: &Bootstrap,
        caller: Caller<'_>,
    ) -> Result<Report> {
        let (model, variables) = (request.model.as_deref(), caller.variables);
        let agent = self
            .start_agent(AgentOptions {
                purpose: "bootstrap",
                model,
                max_turns: MAX_TURNS,
                variables,
            })
            .await?;
        let wiki = self.wiki_to_start(request).await?;
        let random = Uuid::new_v4().as_fields().0;
        let name = format!("bootstrap-{}-{random:08x}", Local::now().format("%Y%m%d-%H%M%S"));
        let mut run = Run::begin(self, &wiki, agent, &name, caller).await?;
        let work = async {
            run.assign(&BOOTSTRAPPER, &[]).await?;
            run.check(&BOOTSTRAPPER, &Value::Null).await
        };
        let outcome = work.await;
        run.end(outcome, Vec::new()).await
    }

    async fn wiki_to_start(&self, request: &Bootstrap) -> Result<Wiki> {
        let Bootstrap { folder, is_named, force, .. } = request;
        let shown = folder.display();
        ensure!(folder.is_dir(), Fault::Invalid(format!("{shown} is no folder. Correct --path.")));
        let top = folder.ancestors().find(|folder| folder.join(".git").exists());
        ensure!(
            top.is_some() || *is_named,
            Fault::Invalid(format!(
                "{shown} is not in a git repository. Run this in one, or give --path."
            ))
        );
        let Some(wiki) = self.almanac.around(folder).await? else {
            // People keep their settings in a repository at home, which is no project.
            let root = top.filter(|&top| top != self.almanac.home).unwrap_or(folder);
            let naming = Naming { name: manifest_name(root), description: description(root) };
            return Ok(self.almanac.init(root, naming).await?.wiki);
        };
        let catalog = self.almanac.catalog(&wiki).await?;
        let pages = (catalog.pages.len() + catalog.skipped()) as u64;
        ensure!(
            pages == 0 || *force,
            Fault::Invalid(format!(
                "{}/ already initialized with {}. \
                 Use 'almanac capture' instead, or --force to overwrite.",
                wiki.layout.folder(),
                counted(pages, "page")
            ))
        );
        Ok(self.almanac.init(&wiki.root, Naming::default()).await?.wiki)
    }
}

/// The name in the repository's manifest. This blocks.
fn manifest_name(root: &Path) -> Option<String> {
    let read = |file| read_file(root.join(file)).ok();
    let json = |file| serde_json::from_str::<Value>(&read(file)?).ok();
    let toml = |file| toml::from_str::<Value>(&read(file)?).ok();
    let named = |manifest: Option<Value>, key| Some(manifest?.pointer(key)?.as_str()?.to_owned());
    let module = || Some(read("go.mod")?.lines().find_map(|it| it.strip_prefix("module "))?.into());
    let name = named(json("package.json"), "/name")
        .or_else(|| named(toml("Cargo.toml"), "/package/name"))
        .or_else(|| named(toml("pyproject.toml"), "/project/name"))
        .or_else(module)?;
    name.rsplit('/')
        .next()
        .filter(|name| name.contains(|it: char| it.is_ascii_alphanumeric()))
        .map(Into::into)
}

/// The first sentence of the repository's README. This blocks.
fn description(root: &Path) -> Option<String> {
    let read = |file| read_file(root.join(file)).ok();
    first_sentence(&["README.md", "readme.md", "README"].into_iter().find_map(read)?)
}

fn first_sentence(markdown: &str) -> Option<String> {
    let (mut paragraph, mut in_image) = (String::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Paragraph) => paragraph.clear(),
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Text(text) | Event::Code(text) if !in_image => paragraph.push_str(&text),
            Event::SoftBreak | Event::HardBreak => paragraph.push(' '),
            Event::End(TagEnd::Paragraph) if !paragraph.trim().is_empty() => {
                let sentence = paragraph.split_inclusive(". ").next()?;
                return Some(cut_end(&one_line(sentence), DESCRIPTION_BYTES).into_owned());
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_and_badges_are_no_description() {
        let readme = "# App\n\n[![CI](a.svg)](b)\n\nA *Next.js* app\nwith `stripe`. It sells.\n";
        assert_eq!(first_sentence(readme).unwrap(), "A Next.js app with stripe.");
        assert_eq!(first_sentence("# App\n"), None);
    }
}
