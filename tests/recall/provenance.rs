//! `why` for commits and lines, and what git adds for a path.

use std::{fs, path::PathBuf};

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::{Home, Log, column};

const CART: &str =
    "fn total(items: &[Item]) -> Cents {\n    items.iter().map(Item::price).sum()\n}\n";
const TAX: &str = "fn tax(total: Cents) -> Cents {\n    total * TAX_PERCENT / 100\n}\n";
const BY_HAND: &str = "fn discount(total: Cents) -> Cents {\n    total / LOYALTY_DIVISOR\n}\n";

struct Shop {
    home: Home,
    folder: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let home = Home::new();
        Self { folder: home.repository("shop", None), home }
    }

    fn session(&self, request: &str) -> Log {
        let log = self.home.claude_log(&self.folder);
        log.prompt(request);
        log
    }

    fn append(&self, file: &str, text: &str) {
        let before = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        self.home.write(self.folder.join(file), before + text);
    }

    /// Has the agent add to a file.
    fn edit(&self, log: &Log, file: &str, text: &str) {
        self.append(file, text);
        log.call("Edit", json!({ "file_path": self.folder.join(file), "new_string": text }));
    }

    /// Runs git so many hours after the logs' present.
    fn git(&self, hours: i64, args: &[&str]) -> String {
        let date = (Log::now() + TimeDelta::hours(hours)).to_rfc3339();
        let git = self.home.try_git(&self.folder, args);
        git.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date).succeeds()
    }

    /// Returns what git printed.
    fn commit(&self, hours: i64, subject: &str) -> String {
        self.git(hours, &["add", "."]);
        self.git(hours, &["commit", "-m", subject])
    }

    fn agent_commits(&self, log: &Log, subject: &str) {
        log.shell(&format!("git commit -am '{subject}'"), &self.commit(0, subject), false);
    }

    #[track_caller]
    fn why(&self, subject: &str) -> Value {
        self.home.json(&["sync"]);
        self.home.stillroom(&["why", subject]).cwd(&self.folder).json()
    }

    /// Each turn as its request and its basis.
    #[track_caller]
    fn turns(&self, subject: &str) -> Vec<String> {
        let turns = self.why(subject)["turns"].take();
        let both = column(&turns, "user").into_iter().zip(column(&turns, "basis"));
        both.map(|(request, basis)| format!("{request}: {basis}")).collect()
    }
}

#[test]
fn a_commit_leads_to_the_turns_that_made_and_wrote_it_even_after_a_rebase() {
    let shop = Shop::new();
    shop.home.write("shop/.almanac/pages/cart.md", "---\nfiles: [cart.rs]\n---\n\n# Cart\n");
    shop.commit(-5, "Describe the cart");
    let log = shop.session("Add a cart");
    log.remark("Cents avoid rounding.");
    shop.edit(&log, "cart.rs", CART);
    log.answer("Added.").prompt("Commit it").remark("The tests pass.");
    shop.agent_commits(&log, "Add a cart");
    log.answer("Committed.");

    let reply = shop.why("HEAD");
    assert_eq!(
        column(&reply["turns"], "said_before"),
        ["The tests pass.", "Cents avoid rounding."]
    );
    assert_eq!(reply["turns"][1]["reason"], "it wrote 2 of the commit's 2 new lines");
    assert_eq!(column(&reply["pages"], "slug"), ["cart"]);
    assert_eq!(shop.turns("HEAD"), ["Commit it: hash", "Add a cart: lines"]);
    assert_eq!(shop.turns("cart.rs:2"), ["Add a cart: lines"]);
    assert_eq!(shop.turns("cart.rs"), ["Add a cart: edit"]);

    let old = column(&reply["commits"], "hash")[0];
    shop.git(900, &["rebase", "--force-rebase", "HEAD~"]);
    assert_eq!(shop.turns("HEAD"), ["Commit it: subject", "Add a cart: lines"]);
    shop.git(900, &["update-ref", "-d", "ORIG_HEAD"]);
    shop.git(900, &["reflog", "expire", "--expire=all", "--all"]);
    shop.git(900, &["prune"]);
    assert_eq!(shop.turns(&old[..9]), ["Commit it: hash"]);

    shop.home.json(&["forget", "--session", &log.session, "--yes"]);
    assert_eq!(shop.why("HEAD")["total"], 0);
}

#[test]
fn after_a_squash_each_line_still_has_its_writer_and_a_persons_has_none() {
    let shop = Shop::new();
    let (cart, tax) = (shop.session("Add a cart"), shop.session("Add tax"));
    shop.edit(&cart, "cart.rs", CART);
    tax.shell(&format!("cat >> cart.rs <<'EOF'\n{TAX}EOF"), "", false);
    tax.shell("gh pr create --fill", "https://git.example.com/acme/shop/pull/12", false);
    shop.append("cart.rs", &format!("{TAX}\n{BY_HAND}"));
    shop.commit(30, "Checkout (#12)");

    assert_eq!(shop.turns("HEAD"), ["Add tax: lines", "Add a cart: lines"]);
    assert_eq!(shop.turns("cart.rs:1"), ["Add a cart: lines"]);
    assert_eq!(shop.turns("cart.rs:5:9"), ["Add tax: lines"]);
    assert_eq!(shop.turns("cart.rs#L1-L4"), ["Add a cart: lines", "Add tax: lines"]);
    assert_eq!(shop.why("cart.rs:4,5")["turns"][0]["reason"], "it wrote lines 4-5");
    assert_eq!(shop.why("cart.rs:8-99")["total"], 0);

    shop.git(31, &["commit", "--allow-empty", "-m", "Merge pull request #12 from acme/tax"]);
    assert_eq!(shop.turns("HEAD"), ["Add tax: pull_request"]);
}

#[test]
fn a_renamed_file_keeps_its_history_and_a_namesake_stays_out_of_it() {
    let shop = Shop::new();
    let log = shop.session("Add a cart");
    shop.edit(&log, "cart.rs", CART);
    shop.commit(1, "By hand");
    shop.git(2, &["mv", "cart.rs", "basket.rs"]);
    shop.commit(2, "Rename");
    let other = shop.home.claude_log(shop.home.repository("other", None));
    let elsewhere = json!({ "file_path": shop.home.join("other/basket.rs"), "content": BY_HAND });
    other.prompt("Elsewhere").call("Write", elsewhere);
    shop.append("basket.rs", BY_HAND);
    shop.commit(3, "Add a discount");

    assert_eq!(shop.turns("basket.rs:2"), ["Add a cart: lines"]);
    assert_eq!(shop.turns("basket.rs:3"), ["Add a cart: surroundings"]);
    assert_eq!(
        column(&shop.why("basket.rs")["turns"], "reason"),
        ["it edited the file as cart.rs"]
    );
    for subject in ["HEAD", "HEAD~", "basket.rs:5"] {
        assert_eq!(shop.why(subject)["total"], 0, "{subject}");
    }
}

#[test]
fn a_change_made_in_the_shell_is_known_by_its_commit_even_a_quiet_one() {
    let shop = Shop::new();
    let log = shop.session("Update the lock file");
    shop.append("Cargo.lock", "version = 4\n");
    shop.commit(0, "Update");
    log.shell("cargo update && git commit -qam 'Update'", "", false).answer("Updated.");
    for subject in ["HEAD", "Cargo.lock:1", "Cargo.lock", "."] {
        assert_eq!(shop.turns(subject), ["Update the lock file: subject"], "{subject}");
    }

    shop.append("Cargo.lock", "version = 5\n");
    shop.commit(24, "Update");
    assert_eq!([&shop.why("HEAD")["total"], &shop.why("Cargo.lock:2")["total"]], [0, 0]);
}

#[test]
fn a_line_that_no_edit_shows_whole_goes_to_the_only_writer_of_its_commit() {
    let shop = Shop::new();
    let log = shop.session("Add a cart");
    shop.edit(&log, "cart.rs", CART);
    shop.append("lib.rs", "pub use self::cart::total;\n");
    shop.commit(1, "By hand");
    assert_eq!(shop.turns("lib.rs:1"), ["Add a cart: surroundings"]);
}

#[test]
fn one_line_that_a_persons_own_code_reuses_is_not_the_agents() {
    let shop = Shop::new();
    let line = "let total = cart.total();\n";
    let file = shop.folder.join("cart.rs");
    shop.session("Try it").call("Write", json!({ "file_path": file, "content": line }));
    shop.append("cart.rs", line);
    (0..8).for_each(|number| shop.append("cart.rs", &format!("check_by_hand({number});\n")));
    shop.commit(1, "By hand");
    assert_eq!(shop.why("cart.rs:1")["total"], 0);
}

#[test]
fn lines_need_no_commit_and_a_later_copy_takes_no_credit() {
    let shop = Shop::new();
    shop.append("cart.rs", BY_HAND);
    shop.commit(-1, "By hand");
    let log = shop.session("Add tax");
    shop.append("cart.rs", TAX);
    let whole = format!("{BY_HAND}{TAX}");
    log.call("Write", json!({ "file_path": shop.folder.join("cart.rs"), "content": whole }));
    shop.edit(&log, "new.rs", CART);

    assert_eq!([&shop.why("HEAD")["total"], &shop.why("cart.rs:2")["total"]], [0, 0]);
    assert_eq!(shop.turns("cart.rs:5"), ["Add tax: lines"]);
    assert_eq!(shop.turns("new.rs:1"), ["Add tax: lines"]);
}

#[test]
fn what_is_no_path_line_or_commit_is_refused() {
    let shop = Shop::new();
    shop.append("gone.rs", CART);
    shop.commit(-2, "Add");
    shop.git(-1, &["mv", "gone.rs", "a:1"]);
    shop.append("cart.rs", CART);
    shop.commit(-1, "Move");
    for known in ["gone.rs", "a:1", "main"] {
        assert_eq!(shop.why(known)["total"], 0, "{known}");
    }
    for (subject, expected) in [
        ("why is it so", "stillroom search"),
        ("1a2b3c4d", "no file, folder or commit"),
        ("--output=x", "no file, folder or commit"),
        ("nowhere.rs:3", "no file, folder or commit"),
        ("cart.rs:4", "has 3 lines"),
        ("cart.rs:99999999999999999999", "has 3 lines"),
        ("cart.rs:0", "count from 1"),
        ("cart.rs:3-1", "count from 1"),
    ] {
        let error = shop.home.stillroom(&["why", "--", subject]).cwd(&shop.folder).fails();
        assert!(error.contains(expected), "{subject}: {error}");
    }
}
