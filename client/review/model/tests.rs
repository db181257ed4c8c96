//! Keys against a model of the daemon: a vault of marks, and a line of jobs that run late.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use ratatui::crossterm::event::{KeyCode, KeyModifiers};
use stillroom::v1::{decide_request::Decision, receipt::Change};

use super::*;

pub fn claim(id: &str, subject: Option<&str>, statement: &str) -> QueuedClaim {
    QueuedClaim {
        id: id.into(),
        path: id.into(),
        subject: subject.map(Into::into),
        r#type: "decision".into(),
        statement: statement.into(),
        ..QueuedClaim::default()
    }
}

pub fn queue(claims: Vec<QueuedClaim>) -> ClaimQueue {
    let types = ["constraint", "decision", "preference"].map(Into::into).into();
    let subjects = ["ledgerline", "tidewatch"].map(Into::into).into();
    ClaimQueue { claims, types, subjects, ..ClaimQueue::default() }
}

/// Control characters stand for their keys.
pub fn press(app: &mut App, keys: &str) {
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            '\x08' => KeyCode::Backspace,
            '↑' => KeyCode::Up,
            '↓' => KeyCode::Down,
            letter => KeyCode::Char(letter),
        };
        app.update(Event::Key(code.into()));
    }
}

/// The waiting claims, by id.
type Vault = BTreeMap<String, QueuedClaim>;

struct World {
    app: App,
    vault: Vault,
    running: Option<Job>,
    /// The claims that each receipt restores. A receipt holds only its place here.
    receipts: Vec<Vec<QueuedClaim>>,
    judged: Vec<String>,
}

impl World {
    fn new() -> Self {
        let subjects = [Some("ledgerline"), Some("ledgerline"), Some("tidewatch"), None];
        let claims = ["a", "b", "c", "d"].into_iter().zip(subjects);
        let vault = claims.map(|(id, it)| (id.into(), claim(id, it, &format!("{id}?")))).collect();
        let (receipts, judged) = Default::default();
        let mut world = Self { app: App::default(), vault, running: None, receipts, judged };
        world.list();
        world
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        press(&mut self.app, keys);
        self.running = self.running.take().or_else(|| self.app.outbox.start());
        self
    }

    fn list(&mut self) -> &mut Self {
        let mut claims: Vec<_> = self.vault.values().cloned().collect();
        claims.sort_by_key(|claim| (claim.subject.is_none(), claim.subject.clone()));
        self.app.update(Event::Listed(View::Waiting, queue(claims)));
        self
    }

    fn reword(&mut self, id: &str) -> &mut Self {
        self.vault.entry(id.into()).and_modify(|claim| claim.mark += 1);
        self
    }

    fn finish_job(&mut self) {
        let Some(job) = self.running.take() else { return };
        let outcome = self.work(job);
        self.app.update(Event::Finished(outcome));
        self.press("");
    }

    fn settle(&mut self) -> &mut Self {
        while self.running.is_some() {
            self.finish_job();
        }
        self.list()
    }

    fn work(&mut self, job: Job) -> Result<Receipt, String> {
        let (shown, decision) = match job {
            Job::Edit { .. } => return Ok(Receipt::default()),
            Job::Undo(receipt) => {
                let claims =
                    self.receipts[receipt.changes[0].path.parse::<usize>().unwrap()].clone();
                self.judged.retain(|id| claims.iter().all(|claim| claim.id != *id));
                self.vault.extend(claims.into_iter().map(|claim| (claim.id.clone(), claim)));
                return Ok(Receipt::default());
            }
            Job::Decide(shown, decision) => (shown, decision),
        };
        let found = shown.iter().map(|it| self.vault.get(&it.id).filter(|now| now.mark == it.mark));
        let before: Vec<_> = found.map(|it| it.cloned()).collect::<Option<_>>().ok_or("changed")?;
        for mut claim in before.clone() {
            self.vault.remove(&claim.id);
            match decision.clone() {
                Decision::Type(kind) => claim.r#type = kind,
                Decision::Subject(name) => claim.subject = Some(name),
                _ => {
                    self.judged.push(claim.id);
                    continue;
                }
            }
            self.vault.insert(claim.id.clone(), claim);
        }
        let path = self.receipts.len().to_string();
        self.receipts.push(before);
        Ok(Receipt { changes: vec![Change { path, ..Change::default() }] })
    }

    /// The visible ids, with the one under the cursor in upper case.
    fn rows(&self) -> String {
        let list = self.app.list();
        let row = |claim: &QueuedClaim| match list.current() == Some(claim) {
            true => claim.id.to_uppercase(),
            false => claim.id.clone(),
        };
        list.visible().map(row).collect()
    }

    fn problem(&self) -> &str {
        if let Some(Notice::Problem(reason)) = &self.app.notice { reason } else { "" }
    }
}

#[test]
fn decisions_and_their_undoing_show_before_the_daemon_answers() {
    let mut world = World::new();
    assert_eq!(world.press("jar").list().rows(), "aD");
    assert_eq!(world.press("u").rows(), "aCd");
    assert_eq!(world.settle().judged, ["b"]);
    assert_eq!(world.app.outbox.tally(), "1 approved");
    assert_eq!(world.press("u").settle().rows(), "aBcd");
    assert_eq!(world.press("u").problem(), "There is nothing to undo.");
}

#[test]
fn a_claim_that_changes_under_the_cursor_takes_a_second_look() {
    let mut world = World::new();
    assert!(world.reword("a").list().press("a").problem().contains("has just changed"));
    assert_eq!(world.press("a").settle().judged, ["a"]);

    // Unlisted, the change is the daemon's to notice.
    assert_eq!(world.reword("b").press("a").settle().problem(), "changed");
    assert_eq!(world.rows(), "Bcd");

    // One that changed out of sight is read for the first time anyway.
    assert_eq!(world.reword("c").list().press("ja").settle().judged, ["a", "c"]);
}

#[test]
fn several_claims_are_decided_by_selection_or_by_subject() {
    assert_eq!(World::new().press(" j r").settle().judged, ["a", "c"]);
    assert_eq!(World::new().press("jAy").settle().judged, ["a", "b"]);
    assert_eq!(World::new().press("/b?\nAy").settle().judged, ["b"]);
    assert!(World::new().press("An").settle().judged.is_empty());
    assert!(World::new().press("A").reword("b").list().press("y").settle().judged.is_empty());
}

#[test]
fn a_claim_is_approved_only_once_it_has_a_subject() {
    let mut world = World::new();
    assert!(world.press("Ga").problem().contains("Press s"));
    assert_eq!(world.press("sLED\n").rows(), "abDc");
    assert_eq!(world.press("a").settle().judged, ["d"]);
    assert_eq!(world.press("gsnew\n").settle().vault["a"].subject(), "new");
}

#[test]
fn what_is_typed_pasted_or_held_with_control_decides_nothing() {
    let mut world = World::new();
    world.app.update(Event::Pasted("are\nq".into()));
    world.app.update(Event::Key(KeyEvent::new(KeyCode::Char('a'), KeyModifiers::CONTROL)));
    world.press("/arq\x1b?a3arq");
    assert!(world.app.outbox.is_idle() && !world.app.is_quitting);
    assert_eq!(world.app.search.query, "arq");
}

#[derive(Clone, Debug)]
enum Happening {
    Key(char),
    JobEnds,
    Listing,
    Rewording(&'static str),
}

fn happenings() -> impl Strategy<Value = Vec<Happening>> {
    let keys: Vec<_> = "aaarruuujjkgG  AAyetsc/?1\n\n\x1b\x1b\x08\t↑↓".chars().collect();
    let happening = prop_oneof![
        8 => select(keys).prop_map(Happening::Key),
        2 => Just(Happening::JobEnds),
        2 => Just(Happening::Listing),
        1 => select(vec!["a", "b", "c", "d"]).prop_map(Happening::Rewording),
    ];
    vec(happening, 0..80)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_keys_keep_the_list_sound_and_can_all_be_undone(happenings in happenings()) {
        let mut world = World::new();
        for happening in happenings {
            match happening {
                Happening::Key(key) => _ = world.press(&key.to_string()),
                Happening::JobEnds => world.finish_job(),
                Happening::Listing => _ = world.list(),
                Happening::Rewording(id) => _ = world.reword(id),
            }
            let list = &world.app.waiting;
            let visible: BTreeSet<_> = list.visible().map(|claim| &claim.id).collect();
            prop_assert_eq!(visible.len(), list.visible().len());
            prop_assert_eq!(list.current().is_none(), visible.is_empty());
            prop_assert!(list.selected().iter().all(|id| visible.contains(id)));
        }
        world.settle();
        prop_assert_eq!(world.app.waiting.queue().claims.len(), world.vault.len());

        // Escape leads out of every mode, and then every decision can be taken back.
        world.press("\x1b\x1b").press(&"u".repeat(80)).settle();
        let unmarked = |vault: &Vault| -> Vec<_> {
            vault.values().map(|claim| QueuedClaim { mark: 0, ..claim.clone() }).collect()
        };
        prop_assert_eq!(unmarked(&world.vault), unmarked(&World::new().vault));
        prop_assert_eq!(world.app.outbox.tally(), "");
        prop_assert!(world.press("q").app.is_quitting);
    }
}
