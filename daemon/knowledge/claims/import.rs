//! Turns an agent's own notes, or any Markdown, into pending claims. It needs no model.

use std::{
    collections::HashSet,
    mem,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use chrono::Utc;
use itertools::Itertools;
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use stillroom::{marked_block, text::one_line, time::Time};

use super::{
    export,
    remember::{self, DEFAULT_TYPE, Source},
};
use crate::{
    digest,
    fault::{Fault, Warning},
    fs::{
        files,
        front_matter::{Envelope, Fields},
        paths::resolve_links,
        stamp::Stamp,
    },
    knowledge::{
        Claim, ClaimFile, Knowledge, SubjectChoice, note::Sections, subject::Location, vault::Edit,
    },
    privacy::Blocklist,
    redact::redact,
    store::knowledge::{shared_claims, vault::ClaimFilter},
};

/// A longer memory file is a collection of notes, whatever its front matter says.
const LONGEST_NOTE: usize = 2_000;

pub struct Import {
    /// With none, the agents' memory files for the repository around `cwd`.
    pub files: Vec<PathBuf>,
    pub subject: SubjectChoice,
    pub cwd: PathBuf,
}

pub struct Imported {
    /// Those that were read.
    pub files: Vec<PathBuf>,
    pub claims: Vec<ClaimFile>,
    /// How many notes had been imported before, or say what a claim does.
    pub skipped: u64,
    pub warnings: Vec<Warning>,
}

/// One point of a file.
#[derive(Debug, Default, PartialEq)]
struct Point {
    statement: String,
    rationale: String,
    is_preference: bool,
}

impl Knowledge {
    /// Adds all that is new, or nothing if a file cannot be read.
    pub async fn import(&self, import: Import) -> Result<Imported> {
        let _alone = self.remembering.lock().await;
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        self.ensure_not_excluded(&import.cwd).await?;
        let (masters, location) =
            (vault.masters().await?, self.locate_to_register(import.cwd).await?);
        let subject = import.subject.resolve(&location, &masters)?;
        let folders = self.memory_folders(&location);
        let read = vault.blocking(move |_| {
            let paths =
                if import.files.is_empty() { memory_files(&folders)? } else { import.files };
            paths.into_iter().map(read).collect::<Result<Vec<_>>>()
        });
        let read = read.await?;
        for (path, ..) in &read {
            self.ensure_not_excluded(resolve_links(path).parent().unwrap_or(path)).await?;
        }

        let filter = ClaimFilter { subject: Some(&subject.name), ..ClaimFilter::default() };
        let known = self.index.claims(&filter).await?;
        let mut wordings: HashSet<_> = known.iter().map(|it| it.claim.wording()).collect();
        let mut seen = shared_claims::all(&self.store).await?;
        seen.extend(known.into_iter().map(|it| it.claim.id));

        let (types, now) = (masters.type_names(), Utc::now());
        let (mut edits, mut ids, mut feedstocks, mut skipped) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for (path, modified, points) in &read {
            let name = redact(&one_line(&path.to_string_lossy())).into_owned();
            let source = Source::made_for(&vault, types[0], &location, now.min(*modified));
            let (evidence, before) = (format!("Imported from `{name}`."), ids.len());
            for Point { statement, rationale, is_preference } in points {
                let wished = if *is_preference { "preference" } else { DEFAULT_TYPE };
                let kind = types.iter().find(|it| **it == wished).unwrap_or(&types[0]);
                let body =
                    Sections { statement, rationale, evidence: &evidence, ..Sections::default() };
                let claim =
                    Claim::new(&source.feedstock.id, kind, Some(&subject.name), body.render(), now);
                let claim =
                    Claim { id: id_of(&subject.name, &claim), organized_at: Some(now), ..claim };
                if !wordings.insert(claim.wording()) || seen.contains(&claim.id) {
                    skipped += 1;
                    continue;
                }
                ids.push(claim.id.clone());
                edits.push(Edit::note(vault.claim_path(&claim.id), None, Some(claim)));
            }
            if ids.len() > before {
                feedstocks.push(source.path.clone());
                edits.push(Edit::update(source.path, source.feedstock, Ok));
            }
        }
        let mut warnings = Vec::new();
        if !ids.is_empty() {
            vault.add_default_masters().await?;
            warnings.extend(remember::unplaced(&subject, &masters, &vault));
            edits.extend(masters.subject_edit(&vault, subject));
            vault.commit(edits).await?;
            shared_claims::add(&self.store, &ids).await?;
            self.index.refresh_feedstocks(&vault, feedstocks).await?;
        }
        let files = read.into_iter().map(|(path, ..)| path).collect();
        Ok(Imported { files, claims: self.get(&ids).await?, skipped, warnings })
    }

    async fn ensure_not_excluded(&self, folder: &Path) -> Result<()> {
        let is_excluded =
            Blocklist::excludes(&self.store, &self.config.current().privacy, folder).await?;
        let hint =
            format!("[privacy] excludes {}, so nothing is imported from it.", folder.display());
        ensure!(!is_excluded, Fault::Precondition(hint));
        Ok(())
    }

    fn memory_folders(&self, location: &Location) -> Vec<PathBuf> {
        let projects =
            location.roots().chain(location.top()).chain(location.cwd.as_deref()).collect_vec();
        let mut folders = Vec::new();
        for source in &self.config.current().sources {
            if let Some(folder_of) = source.agent.traits().memory_folder {
                folders
                    .extend(projects.iter().map(|project| source.folder.join(folder_of(project))));
            }
        }
        folders.into_iter().unique().collect()
    }
}

/// The same on every machine, so that a claim is known again after it has been reworded.
fn id_of(subject: &str, claim: &Claim) -> String {
    let digest = digest::full(format!("{subject}\0{}", claim.wording()));
    let number = u128::from_str_radix(&digest[..32], 16).unwrap_or_default();
    format!("kn-{}", uuid::Builder::from_random_bytes(number.to_be_bytes()).into_uuid())
}

fn memory_files(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let listed = folders.iter().map(|folder| files::markdown(folder, |_| ()));
    let mut paths: Vec<_> = listed.flatten_ok().map_ok(|entry| entry.path).try_collect()?;
    paths.sort();
    Ok(paths)
}

fn read(path: PathBuf) -> Result<(PathBuf, Time, Vec<Point>)> {
    let refuse = |error: &dyn std::fmt::Display| {
        Fault::Invalid(format!("cannot import {}: {error}", path.display()))
    };
    let stamp = Stamp::read(&path).map_err(|error| refuse(&error))?;
    ensure!(path.is_file(), refuse(&"it is no file. Name the Markdown files in it."));
    let text = files::read_text(&path).map_err(|error| refuse(&error))?;
    let points = points(&redact(&text.replace("\r\n", "\n"))).map_err(|error| refuse(&error))?;
    Ok((path, stamp.modified(), points))
}

/// A memory file with a `description` is one point. Any other file has one in each paragraph and
/// list item, but for the blocks that we wrote into it.
fn points(text: &str) -> Result<Vec<Point>> {
    let text = marked_block::remove(&marked_block::remove(text, export::BLOCK)?, "stillroom")?;
    let (yaml, body) =
        Envelope::find(&text).ok().flatten().map_or(("", &*text), |it| (it.yaml, it.body));
    // Agents do not always quote what YAML needs quoted, so the keys may be unreadable.
    let fields = Fields::of_front_matter(yaml).unwrap_or_default();
    let kind = fields
        .text("type")
        .ok()
        .flatten()
        .or_else(|| fields.nested("metadata").ok()?.text("type").ok()?);
    let is_preference = matches!(kind.as_deref(), Some("user" | "feedback"));
    let is_memory = kind.is_some() && yaml.contains("description:");
    let texts =
        if is_memory && body.len() <= LONGEST_NOTE { vec![body.to_owned()] } else { blocks(body) };
    let point = |text: String| {
        let (statement, rationale) = text.split_once("**Why:**").unwrap_or((&text, ""));
        Point {
            statement: statement.trim().into(),
            rationale: rationale.trim().into(),
            is_preference,
        }
    };
    Ok(texts
        .into_iter()
        .map(point)
        .filter(|it| it.statement.contains(char::is_alphabetic))
        .collect())
}

/// The paragraphs and list items, each after the heading that says what it is about. Code, and a
/// list that a colon leads to, stay with the text before them.
fn blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut heading, mut depth) = (Vec::<String>::new(), String::new(), 0);
    let (mut can_continue, mut is_split_list) = (false, false);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let text = markdown[range].trim();
        let Event::Start(tag) = event else {
            depth -= usize::from(matches!(event, Event::End(_)));
            continue;
        };
        depth += 1;
        let last = blocks.last_mut().filter(|_| can_continue);
        let continues = |last: &&mut String| match tag {
            Tag::List(first_number) => first_number.is_some() || last.ends_with(':'),
            Tag::Paragraph => text.starts_with("**Why:**") || text.starts_with("**How to apply:**"),
            _ => matches!(tag, Tag::CodeBlock(_)),
        };
        match (depth, &tag, last.filter(continues)) {
            (1, Tag::Heading { level, .. }, _) => {
                let title = text.lines().next().unwrap_or_default().trim_matches(['#', ' ', ':']);
                heading =
                    if *level == HeadingLevel::H1 { String::new() } else { format!("{title}: ") };
                can_continue = false;
            }
            (1, _, Some(last)) => {
                is_split_list = false;
                *last = format!("{}\n\n{text}", mem::take(last));
            }
            (1, Tag::List(None), _) => is_split_list = true,
            (1, Tag::HtmlBlock, _) => {}
            (1, ..) => {
                (is_split_list, can_continue) = (false, true);
                blocks.push(format!("{heading}{text}"));
            }
            (2, Tag::Item, _) if is_split_list => {
                let item = text[1..].trim_start();
                can_continue = !is_index_line(item);
                blocks.extend(can_continue.then(|| format!("{heading}{item}")));
            }
            _ => {}
        }
    }
    blocks
}

/// An index of memory files lists each as a link, perhaps with a hint after it.
fn is_index_line(item: &str) -> bool {
    let target = item.strip_prefix('[').and_then(|rest| rest.split_once("](")?.1.split_once(')'));
    target.is_some_and(|(target, _)| files::is_markdown(Path::new(target)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_split_into_points_that_stand_alone() {
        let text = "# Notes\n\n- Use tabs.\n  - Four wide.\n- [More](more.md) - hints\n\n<!-- mine -->\n\n\
                    ## Release\n\nIn this order:\n\n- tag\n- push\n\nRun it.\n\n```\n# twice\n```\n";
        let expected = [
            "Use tabs.\n  - Four wide.",
            "Release: In this order:\n\n- tag\n- push",
            "Release: Run it.\n\n```\n# twice\n```",
        ];
        assert_eq!(blocks(text), expected);
    }

    #[test]
    fn a_memory_file_is_one_point_with_its_reason() {
        let text =
            "---\nname: a\ndescription: b\ntype: feedback\n---\nAsk first.\n\n**Why:** Costs.\n";
        let point = Point {
            statement: "Ask first.".into(),
            rationale: "Costs.".into(),
            is_preference: true,
        };
        assert_eq!(points(text).unwrap(), [point]);
    }
}
