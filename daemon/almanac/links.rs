//! Finds the links in a page's body. What is written as code is never a link.

use std::{ops::Range, path::Path};

use pulldown_cmark::{Event, Parser, Tag};

use super::{Layout, reference::FileRef};
use crate::fs::paths::normalize;

/// Past this an opening `[[` is given up, which keeps a page of brackets quick.
const LONGEST_LINK: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// A page's slug.
    Page(String),
    /// A bare name, as written. It means a page, or else a file in the wiki's root.
    Name(String),
    File(FileRef),
    OtherWiki {
        wiki: String,
        target: String,
    },
}

/// The links of the page at `file`, a path from the pages folder.
pub fn find(layout: Layout, file: &Path, body: &str) -> Vec<Link> {
    match layout {
        Layout::Hidden => wikilinks(body),
        Layout::Visible => markdown_links(file, body),
    }
}

fn wikilinks(body: &str) -> Vec<Link> {
    let mut code = code_ranges(body).peekable();
    let (mut links, mut from) = (Vec::new(), 0);
    while let Some(start) = body[from..].find("[[").map(|at| from + at) {
        while code.next_if(|range| range.end <= start).is_some() {}
        from = start + 1;
        if let Some(range) = code.peek().filter(|range| range.contains(&start)) {
            from = range.end;
        } else if let Some(inner) = until_closed(&body[start + 2..]) {
            links.extend(classify(inner));
            from = start + inner.len() + 4;
        }
    }
    links
}

pub fn code_ranges(body: &str) -> impl Iterator<Item = Range<usize>> {
    Parser::new(body).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    })
}

/// The text up to `]]`. Brackets in between must pair up, as in `src/[id]/page.tsx`.
fn until_closed(text: &str) -> Option<&str> {
    let mut depth = 0_usize;
    for (at, byte) in text.bytes().take(LONGEST_LINK).enumerate() {
        match byte {
            b'\n' => return None,
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' => return text[at..].starts_with("]]").then(|| &text[..at]),
            _ => {}
        }
    }
    None
}

fn classify(inner: &str) -> Option<Link> {
    // In a table, the bar before a label is escaped.
    let target = inner.split('|').next()?.trim_end_matches('\\');
    let last_part = target.rfind('/').unwrap_or(0);
    let section = target[last_part..].find('#').map_or(target.len(), |at| last_part + at);
    let target = target[..section].trim();
    match target.split_once(':').filter(|(wiki, _)| !wiki.contains('/')) {
        Some((wiki, target)) => {
            let (wiki, target) = (wiki.trim().to_owned(), target.trim().to_owned());
            (!wiki.is_empty() && !target.is_empty()).then_some(Link::OtherWiki { wiki, target })
        }
        None if target.contains('/') => FileRef::new(target).map(Link::File),
        None => (!target.is_empty()).then(|| Link::Name(target.to_owned())),
    }
}

fn markdown_links(file: &Path, body: &str) -> Vec<Link> {
    let link = |event: Event<'_>| match event {
        Event::Start(Tag::Link { dest_url, .. }) => linked_page(file, &dest_url).map(Link::Page),
        _ => None,
    };
    Parser::new(body).filter_map(link).collect()
}

/// A page is addressed from the linking page's folder, and without an extension.
fn linked_page(from: &Path, address: &str) -> Option<String> {
    let path = address.split('#').next()?;
    let name = path.rsplit('/').next()?;
    let is_other = path.is_empty()
        || path.starts_with('/')
        || path.contains([' ', '\\', '?', ':'])
        || name.contains('.');
    if is_other {
        return None;
    }
    let pages = Path::new("/").join(Layout::Visible.pages_folder());
    let mut target = normalize(&pages.join(from.parent()?).join(path));
    if target == pages {
        target.push("README");
    }
    Some(Layout::Visible.slug(target.strip_prefix(&pages).ok()?))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn every_kind_of_wikilink_is_told_apart() {
        let body = "[[A b#part|label]] [[#top]] [[ops: x]] [[:x]] [[src/[id]/a.ts#L4]] [[1],[2]]\n\
                    `[[ -f a ]]`\n\n    [[ indented ]]\n\n```sh\n[[ fenced ]]\n```\n| [[z\\|y]] |";
        let expected = [
            Link::Name("A b".into()),
            Link::OtherWiki { wiki: "ops".into(), target: "x".into() },
            Link::File(FileRef::new("src/[id]/a.ts").unwrap()),
            Link::Name("z".into()),
        ];
        assert_eq!(wikilinks(body), expected);
    }

    #[test]
    fn a_markdown_link_is_followed_from_its_pages_folder() {
        let page = |address| linked_page(Path::new("guides/setup.md"), address);
        assert_eq!(page("../decisions/local-first#why").unwrap(), "decisions/local-first");
        assert_eq!(page("README").unwrap(), "guides");
        assert_eq!(page("../").unwrap(), "README");
        for other in ["#top", "/a", "https://a/b", "a.md", "a?b", "../../src/lib"] {
            assert_eq!(page(other), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_hides_a_later_link(noise in "[\\[\\]|#:/\\\\é金 \r\n]{0,40}") {
            let links = wikilinks(&format!("{noise}\n\n[[last]]"));
            prop_assert_eq!(links.last(), Some(&Link::Name("last".into())));
        }
    }
}
