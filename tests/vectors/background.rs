//! The order of embedding, what survives a restart, and the life of a model's server.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{
    remember,
    stand_in::{CONFIG, StandIn},
    status, sync,
};
use crate::support::{Home, NO_ARCHIVE, wait_for};

fn kill(pid: &str) {
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn claims_come_first_then_the_newest_turns_and_a_killed_daemon_resumes() {
    let home = Home::new();
    let log = home.claude_log("/shop");
    log.turn("item one", "a").turn("item two", "b").turn("item three", "c");
    remember(&home, "Each item has a price.");
    fs::remove_dir_all(home.vault().join("feedstocks")).unwrap();
    home.json(&["sync"]);
    home.write("model/hold", "two");
    let model = StandIn::chosen(&home, "");

    wait_for("the second turn", || model.passages_with("item").len() == 3);
    let half_done = status(&home);
    assert_eq!(half_done["coverage"]["turns"], json!({ "embedded": 1, "total": 3 }));
    assert_eq!((&half_done["vectors"], &half_done["unembedded"]), (&json!(2), &json!(2)));
    assert!(model.process("nice").unwrap().parse::<i32>().unwrap() >= 10);

    kill(&home.json(&["status"])["pid"].to_string());
    wait_for("the server to follow the daemon", || !model.is_running());
    fs::remove_file(model.file("hold")).unwrap();
    wait_for("the rest", || status(&home)["unembedded"] == 0);
    assert_eq!(
        model.passages_with("item"),
        ["Each item has a price.", "item three\nc", "item two\nb", "item two\nb", "item one\na"]
    );

    home.json(&["daemon", "stop"]);
    wait_for("the server to end", || !model.is_running());
}

#[test]
fn only_a_changed_text_or_model_is_embedded_again_and_a_vector_goes_with_its_record() {
    let home = Home::new();
    let model = StandIn::write(&home, "model", "");
    let log = home.claude_log("/shop");
    log.turn("item one", &"too long for the server ".repeat(100));
    let id = remember(&home, "Each item has a price.");
    fs::remove_dir_all(home.vault().join("feedstocks")).unwrap();
    home.json(&["sync"]);
    home.write_config(CONFIG);
    let embedded = || (sync(&home), model.passages_with("item").len()).1;
    assert_eq!(embedded(), 2);

    let note = home.vault().join(format!("knowledge/{id}.md"));
    let text = fs::read_to_string(&note).unwrap();
    fs::write(&note, text.replace("approved: true", "approved: false")).unwrap();
    assert_eq!(embedded(), 2);
    fs::write(&note, text.replace("a price", "a weight")).unwrap();
    assert_eq!(embedded(), 3);
    let turn = home.json(&["feedstock"])["results"][0]["id"].take();
    home.json(&["feedstock", "draft", turn.as_str().unwrap(), "--summary", "Counted stock."]);
    assert_eq!(embedded(), 4);

    model.describe("stand-in@2", 1024);
    assert_eq!(embedded(), 6);
    let rebuilt = home.json(&["index", "rebuild"])["sync"].take();
    assert_eq!((&rebuilt["embedded"], &rebuilt["model"]), (&json!(2), &json!("stand-in@2")));

    home.write_config(&format!("{CONFIG}{NO_ARCHIVE}"));
    fs::remove_file(note).unwrap();
    fs::remove_dir_all(home.vault().join("feedstocks")).unwrap();
    fs::remove_dir_all(home.join(".claude/projects/-shop")).unwrap();
    sync(&home);
    assert_eq!(status(&home)["vectors"], 0);
}

#[test]
fn forget_and_an_exclusion_take_the_vectors_along() {
    let home = Home::new();
    StandIn::chosen(&home, "");
    let [forgotten, ..] = ["/shop", "/client", "/blog"].map(|folder| {
        let log = home.claude_log(folder);
        log.turn("Count the stock", "Counted.");
        log
    });
    let vectors = || (home.json(&["sync"]), sync(&home), status(&home)["vectors"].take()).2;
    assert_eq!(vectors(), 3);

    home.json(&["forget", "--yes", &forgotten.session]);
    assert_eq!(vectors(), 2);
    home.write_config(&format!("{CONFIG}[privacy]\nexclude_folders = ['/client']"));
    assert_eq!(vectors(), 1);
    assert_eq!(home.json(&["feedstock", "stock"])["total"], 1);
}

#[test]
fn a_server_that_dies_is_replaced_and_an_idle_one_is_ended() {
    let home = Home::new();
    let model = StandIn::chosen(&home, "");
    sync(&home);
    kill(&model.process("pid").unwrap());
    wait_for("the server to die", || !model.is_running());
    remember(&home, "Each item has a price.");
    sync(&home);
    assert_eq!(
        (&status(&home)["vectors"], &status(&home)["model_loaded"]),
        (&json!(2), &json!(true))
    );

    home.write_config(&format!("{CONFIG}idle = '1s'"));
    wait_for("the server to end", || !model.is_running());
    assert_eq!(status(&home)["model_loaded"], false);
}
