//! What a repository calls itself, for the registry.

use std::{fs, path::Path};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::Value;
use stillroom::text::{cut_end, one_line, without_bom};

const DESCRIPTION_BYTES: usize = 200;

/// The name in the repository's manifest. This blocks.
pub fn name(root: &Path) -> Option<String> {
    let read = |file| fs::read_to_string(root.join(file)).ok();
    let json = |file| serde_json::from_str::<Value>(without_bom(&read(file)?)).ok();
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
pub fn description(root: &Path) -> Option<String> {
    let read = |file| fs::read_to_string(root.join(file)).ok();
    first_sentence(&["README.md", "readme.md", "README"].into_iter().find_map(read)?)
}

fn first_sentence(markdown: &str) -> Option<String> {
    let (mut paragraph, mut in_image) = (String::new(), false);
    for event in Parser::new(without_bom(markdown)) {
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
