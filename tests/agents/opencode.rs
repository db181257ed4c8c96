//! Another program's database as a source.

use std::{fs, path::Path};

use itertools::Itertools;
use serde_json::{Value, json};
use sqlx::{ConnectOptions, sqlite::SqliteConnectOptions};
use stillroom::agents::Agent;

use super::{complaints, events, opencode_sample, prompts};
use crate::support::{Home, NO_ARCHIVE, OPENCODE_DB, Session, runtime, wait_for};

/// Each finished turn, with its events.
fn history(home: &Home) -> Vec<Value> {
    home.json(&["sync"]);
    let found = home.json(&["feedstock"]);
    let ids = crate::support::column(&found["results"], "id");
    ids.into_iter().map(|id| home.json(&["show", id])["feedstocks"][0]["events"].take()).collect()
}

/// The sample's tables and sessions, and then a statement for each row of its messages, in the order
/// in which opencode wrote them.
fn in_steps(sample: &str) -> (String, Vec<String>) {
    let is_message = |line: &&str| line.starts_with("INSERT") && line.contains("'msg_");
    let (rows, rest): (Vec<_>, Vec<_>) = sample.lines().partition(is_message);
    // Ids sort by time.
    let message = |row: &str| row.split('\'').find(|it| it.starts_with("msg_")).map(str::to_owned);
    let steps = rows.into_iter().into_group_map_by(|row| message(row)).into_iter().sorted();
    (rest.join("\n"), steps.map(|(_, rows)| rows.join("\n")).collect())
}

#[test]
fn rows_that_arrive_in_any_batches_come_out_the_same() {
    let mut random = fastrand::Rng::with_seed(1);
    for version in [1, 2] {
        let (whole, home) = (Home::new(), Home::new());
        Session::execute(&whole.join(OPENCODE_DB), &opencode_sample(version));
        let (tables, steps) = in_steps(&opencode_sample(version));
        Session::execute(&home.join(OPENCODE_DB), &tables);
        for step in steps {
            Session::execute(&home.join(OPENCODE_DB), &step);
            match random.u8(..4) {
                0 => {}
                1 => drop(home.json(&["daemon", "stop"])),
                _ => drop(home.json(&["sync"])),
            }
        }
        assert_eq!(history(&whole).len(), 3);
        assert_eq!(history(&home), history(&whole), "version {version}");
    }
}

#[test]
fn a_row_that_is_cut_anywhere_costs_no_other_turn() {
    let mut random = fastrand::Rng::with_seed(1);
    let home = Home::new();
    for _ in 0..8 {
        let mut session = Session::new(&home, Agent::Opencode, home.path());
        session.turn("One.", "Done.").turn("Two.", "Done.").turn("Three.", "Done.");
        let (length, row, id) = (random.u8(..60), random.u8(3..6), &session.id);
        let cut = format!(
            "UPDATE session_message SET data = substr(data, 1, {length}) WHERE id =
             (SELECT id FROM session_message WHERE session_id = '{id}' ORDER BY seq LIMIT 1 OFFSET {row})"
        );
        home.json(&["daemon", "stop"]);
        Session::execute(&session.path, &cut);
        let mut prompts = prompts(&home, id);
        prompts.retain(|prompt| prompt != "Two.");
        assert_eq!(prompts, ["One.", "Three."]);
        home.json(&["daemon", "stop"]);
    }
    assert_eq!(home.json(&["sync"])["skipped_lines"], 8);
}

#[test]
fn a_message_is_read_once_it_is_complete() {
    let home = Home::new();
    let mut session = Session::new(&home, Agent::Opencode, home.path());
    session.add(json!({"type": "user", "text": "\"Say \\\"shed\\\" twice.\""}));
    session.add(json!({"type": "assistant", "content": [{"type": "text", "text": "Sh"}]}));
    assert_eq!(prompts(&home, &session.id), ["Say \"shed\" twice."]);
    let complete = "UPDATE session_message SET time_updated = time_updated + 1, data = json_set(data,
        '$.content[0].text', 'Shed, shed.', '$.time.completed', 1, '$.finish', 'stop') WHERE type = 'assistant'";
    Session::execute(&session.path, complete);
    assert_eq!(events(&home, "twice")[1..], ["reply: Shed, shed."]);
}

#[test]
fn a_session_that_the_second_version_has_copied_counts_once() {
    let home = Home::new();
    let database = home.join(OPENCODE_DB);
    Session::execute(&database, &opencode_sample(1));
    let before = history(&home);
    let copy = "
        DROP TABLE IF EXISTS session_message;
        CREATE TABLE session_v2 AS SELECT * FROM session;
        CREATE TABLE session_message AS
        SELECT id, session_id, data ->> 'role' AS type, time_created AS seq, time_created, time_updated,
            json_set(data, '$.content', (SELECT json_group_array(json(data) ORDER BY id) FROM part
                                         WHERE message_id = message.id)) AS data
        FROM message";
    Session::execute(&database, copy);
    assert_eq!(history(&home), before);
    let session = home.json(&["feedstock", "zebra"])["results"][0]["session"].take();
    assert!(!prompts(&home, session.as_str().unwrap()).concat().contains("undone"));
}

#[test]
fn the_database_is_not_changed_and_its_writer_is_not_held_up() {
    let home = Home::new();
    let mut session = Session::new(&home, Agent::Opencode, home.path());
    let secrets = "CREATE TABLE credential (value); INSERT INTO credential VALUES ('swordfish')";
    Session::execute(&session.path, secrets);
    session.turn("One.", "Done.");
    let bytes = fs::read(&session.path).unwrap();
    assert_eq!(prompts(&home, &session.id), ["One."]);
    assert_eq!(fs::read(&session.path).unwrap(), bytes);
    assert_eq!(home.json(&["search", "swordfish"])["results"], json!([]));

    let runtime = runtime();
    let mut writer =
        runtime.block_on(SqliteConnectOptions::new().filename(&session.path).connect()).unwrap();
    let mut run =
        |sql| runtime.block_on(sqlx::query_scalar::<_, i64>(sql).fetch_optional(&mut writer));
    session.turn("Two.", "Done.");
    run("BEGIN IMMEDIATE").unwrap();
    assert_eq!(prompts(&home, &session.id), ["One.", "Two."]);
    run("COMMIT").unwrap();
    assert_eq!(run("PRAGMA wal_checkpoint(TRUNCATE)").unwrap(), Some(0), "a reader is in the way");
}

#[test]
fn a_deleted_session_goes_but_not_those_of_a_database_that_cannot_be_read() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let [kept, deleted] = ["Kept.", "Deleted."].map(|prompt| {
        let mut session = Session::new(&home, Agent::Opencode, Path::new("/work"));
        session.turn(prompt, "Done.");
        session
    });
    assert_eq!(home.json(&["sync"])["turns"], 2);
    Session::execute(&kept.path, &format!("DELETE FROM session_v2 WHERE id = '{}'", deleted.id));
    wait_for("the session to go", || home.json(&["feedstock"])["total"] == 1);

    home.json(&["daemon", "stop"]);
    let _ = fs::remove_file(kept.path.with_extension("db-wal"));
    fs::write(&kept.path, "This is no database, whatever its name says.").unwrap();
    assert!(complaints(&home).contains("cannot be read"));
    assert_eq!(prompts(&home, &kept.id), ["Kept."]);
}
