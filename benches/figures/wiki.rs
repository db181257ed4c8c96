//! Queries over a large wiki.

use std::{cell::Cell, fs};

use anyhow::{Result, ensure};

use crate::{
    Timings,
    installation::{CLIENT, Installation},
};

const TARGET: f64 = 15.0;
const PAGES: usize = 1_000;
const WORDS_PER_PAGE: usize = 400;
const VOCABULARY: usize = 5_003;

pub fn search() -> Result<()> {
    let installation = Installation::new()?;
    let pages = installation.home().join("shop/.almanac/pages");
    fs::create_dir_all(&pages)?;
    for number in 0..PAGES {
        fs::write(pages.join(format!("page-{number}.md")), page(number))?;
    }
    let script = "cd shop && \"$0\" almanac init && git init -q && git add -A && \
                  git -c user.name=Dev -c user.email=dev@example.com commit -qm Start";
    installation.run("sh", &["-c", script, CLIENT], "")?;
    let search = ["almanac", "search", "--wiki", "shop"];
    let count = |word: &str| {
        let found = installation.run(CLIENT, &[&search[..], &[word]].concat(), "")?;
        anyhow::Ok(String::from_utf8(found)?.lines().count())
    };
    ensure!((count("marker500x")?, count("retry")?) == (1, PAGES), "the search is wrong");

    let floor = installation.process_floor()?;
    for (what, arguments) in [
        ("1,000 pages: a rare word", &["marker500x"][..]),
        ("a word of every page", &["retry"]),
        ("--mentions", &["--mentions", "src/part500.rs"]),
    ] {
        installation.time(100, &[&search, arguments].concat(), "")?.judge(what, &floor, TARGET);
    }
    let edits = Cell::new(0);
    let word = || format!("edit{}x", edits.get());
    let edit = || {
        edits.update(|count| count + 1);
        Ok(fs::write(pages.join("page-0.md"), word())?)
    };
    let after_edit = Timings::after(50, edit, || {
        ensure!(count(&word())? == 1, "an edit was not seen");
        Ok(())
    });
    after_edit?.judge("a word written just before", &floor, TARGET);
    Ok(())
}

fn page(number: usize) -> String {
    let words = (0..WORDS_PER_PAGE).map(|at| format!("w{} ", (number * 31 + at * at) % VOCABULARY));
    format!(
        "---\ntitle: Page {number}\ntopics: [topic-{}]\nfiles: [src/part{number}.rs]\n---\n\n\
         marker{number}x is retried with a retry. See [[page-{}]].\n\n{}\n",
        number % 20,
        (number + 1) % PAGES,
        words.collect::<String>()
    )
}
