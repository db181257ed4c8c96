//! Whole screens, as snapshots.

use chrono::{TimeDelta, Utc};
use insta::assert_snapshot;
use ratatui::{Terminal, backend::TestBackend, style::Modifier};
use stillroom::{
    time::to_wire,
    v1::{
        Agent, Claim, Dialogue, Dossier, QueuedClaim, StaleFile, Turn,
        dossier::{Source, Speech},
    },
};

use super::*;
use crate::review::model::{
    Event, Focus, Hit, Preview,
    tests::{claim, press, queue},
};

const CENTS: &str = "Amounts are stored as integer cents.";

fn app() -> App {
    let claims = [
        ("kn-2365b125", Some("ledgerline"), CENTS),
        (
            "kn-4c07fd70",
            Some("ledgerline"),
            "An invoice never changes once it is sent; a correction is a credit note.",
        ),
        (
            "kn-52663784",
            Some("tidewatch"),
            "潮位の予測は協定世界時で保存し、表示するときにだけ各観測所の現地時刻へ変換する。",
        ),
        ("kn-61ef558f", None, "Replies open with\nthe \x1b[2Jresult."),
    ];
    let created = Some(to_wire(Utc::now() - TimeDelta::hours(50)));
    let claims = claims.map(|(id, subject, statement)| QueuedClaim {
        created,
        replaces: statement == CENTS,
        ..claim(id, subject, statement)
    });
    let mut app = App::default();
    app.update(Event::Listed(View::Waiting, queue(claims.into())));
    preview(&mut app, dossier());
    app
}

fn dossier() -> Dossier {
    let saying = |statement: &str| Claim { statement: statement.into(), ..Claim::default() };
    let speeches = vec![
        Speech {
            by_user: true,
            before: "The VAT report is off again. From now on ".into(),
            quote: "store amounts as integer cents".into(),
            after: ", everywhere.".into(),
        },
        Speech { before: "Switched `Money` to cents.".into(), ..Speech::default() },
    ];
    Dossier {
        prevents: String::new(),
        when: Vec::new(),
        claim: Some(saying(CENTS)),
        rationale: "Rounding skewed the VAT report.".into(),
        sources: vec![Source { agent: Agent::Claude.into(), speeches, ..Source::default() }],
        files: vec!["src/money.rs".into(), "src/vat.rs".into()],
        replaced: vec![saying("Amounts are stored as decimal euros.")],
        mark: 0,
    }
}

fn preview(app: &mut App, dossier: Dossier) {
    app.update(Event::Previewed(app.focus().unwrap(), Preview::Claim(dossier.into())));
}

fn screen(app: &mut App, (width, height): (u16, u16), has_colour: bool) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| app.viewport = draw(frame, app, has_colour)).unwrap();
    terminal.backend().clone()
}

/// The screen at 80×24 after some keys.
fn after(app: &mut App, keys: &str) -> TestBackend {
    press(app, keys);
    screen(app, (80, 24), true)
}

#[test]
fn the_queue() {
    assert_snapshot!("queue", after(&mut app(), ""));
    assert_snapshot!("queue_wide", screen(&mut app(), (130, 26), true));
    assert_snapshot!("queue_filtered", after(&mut app(), " /ledger"));
    assert_snapshot!("queue_refusal", after(&mut app(), "Ga"));
    assert_snapshot!("queue_empty", after(&mut app(), "rrrr"));
}

#[test]
fn the_dialogs() {
    assert_snapshot!("help", after(&mut app(), "?"));
    assert_snapshot!("subject", after(&mut app(), "Gstide"));
    assert_snapshot!("approve_all", after(&mut app(), "A"));
}

#[test]
fn a_stale_claim_whose_log_is_gone() {
    let mut app = app();
    app.update(Event::Listed(View::Stale, queue(app.waiting.queue().claims[..1].into())));
    press(&mut app, "\t");
    let mut dossier = Dossier { replaced: Vec::new(), ..dossier() };
    let gone = StaleFile { path: "src/money.rs".into(), gone: true };
    dossier.claim.as_mut().unwrap().stale_files = vec![gone];
    let quote = Speech { by_user: true, quote: "integer cents".into(), ..Speech::default() };
    dossier.sources = vec![Source { speeches: vec![quote], log_gone: true, ..Source::default() }];
    preview(&mut app, dossier);
    assert_snapshot!("stale", after(&mut app, ""));
}

#[test]
fn the_search() {
    let mut app = app();
    press(&mut app, "3cents");
    let hit = |id: &str, excerpt: &str| Hit {
        focus: Some(Focus::Turn(id.into())),
        kind: "turn",
        place: "ledgerline".into(),
        time: None,
        excerpt: excerpt.into(),
    };
    let late = format!("{}in cents.", "The report is long. ".repeat(6));
    app.update(Event::Found(vec![hit("fs-1", "Store amounts as cents."), hit("fs-2", &late)]));
    let dialogue = Dialogue {
        user: "Store amounts as cents.\x07".into(),
        assistant: Some("Done:\n- `Money` holds an i64\n- the tests pass".into()),
        files_edited: vec!["/src/ledgerline/money.rs".into()],
        ..Dialogue::default()
    };
    let earlier = Dialogue { user: "Why is the total off?".into(), ..Dialogue::default() };
    let (agent, cwd) = (Agent::Codex.into(), "/src/ledgerline".into());
    let turn = Turn { agent, cwd, dialogue: Some(dialogue), ..Turn::default() };
    app.update(Event::Previewed(
        Focus::Turn("fs-1".into()),
        Preview::Conversation(turn.into(), vec![earlier]),
    ));
    assert_snapshot!("search", after(&mut app, ""));
}

#[test]
fn without_colour_the_quote_and_the_diff_still_stand_out() {
    let screen = screen(&mut app(), (100, 24), false);
    let cells = &screen.buffer().content;
    assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    let with = |modifier| -> String {
        cells.iter().filter(|it| it.modifier.contains(modifier)).map(|it| it.symbol()).collect()
    };
    assert_eq!(with(Modifier::UNDERLINED), "store amounts as integer cents");
    assert_eq!(with(Modifier::CROSSED_OUT), "decimal euros");
}

#[test]
fn the_cursor_stays_in_sight_under_its_subject() {
    let claims = (0..500).map(|n| claim(&format!("{n:03}"), Some("shop"), &format!("No. {n}.")));
    let mut app = App::default();
    app.update(Event::Listed(View::Waiting, queue(claims.collect())));
    for (keys, row) in [("G", "▌  No. 499."), ("kkkkkkkkk", "▌  No. 490."), ("g", "▌  No. 0.")]
    {
        let screen = after(&mut app, keys).to_string();
        assert!(screen.contains(row) && screen.contains("shop  500"), "{screen}");
    }
}

#[test]
fn every_screen_is_drawn_at_every_size() {
    for keys in ["JJJJJ", "?", "t", "A", "Ga", "/金額", "2", "3a"] {
        let mut app = app();
        press(&mut app, keys);
        for width in [0, 1, 39, 40, 41, 103, 104, 300] {
            for height in [0, 1, 11, 12, 13, 70] {
                let cells = screen(&mut app, (width, height), true).buffer().content.clone();
                assert!(cells.iter().all(|cell| !cell.symbol().contains(char::is_control)));
            }
        }
    }
}
