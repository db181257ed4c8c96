//! A `forget` that is interrupted, or gets no further than its rule.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    sync::{Arc, Barrier},
};

use stillroom::v1::{ForgetRequest, privacy_client::PrivacyClient};
use tokio::task::yield_now;

use super::{assert_absent, holders, turns};
use crate::support::{Home, runtime, wait_for};

#[test]
fn a_forget_that_has_begun_ends_without_its_caller() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    home.stillroom(&["almanac", "init"]).cwd(&shop).succeeds();
    let log = home.claude_log(&shop);
    log.turn("The code is zqvault7", "Yes.");
    home.json(&["draw"]);
    assert_eq!(turns(&home), 1);
    let transcript = home.write(shop.join(format!(".almanac/.capture-{}.log", log.session)), "");

    // The transcript goes first. The caller then hangs up, with most of the work still to do.
    runtime().block_on(async {
        let mut privacy = PrivacyClient::new(home.channel().await);
        let request = ForgetRequest { ids: vec![log.session.clone()], ..Default::default() };
        let begun = async {
            while transcript.exists() {
                yield_now().await;
            }
        };
        tokio::select! {
            reply = privacy.forget(request) => drop(reply.unwrap()),
            () = begun => {}
        }
    });

    wait_for("the words to go", || holders(&home.state(), "qvault7").is_empty());
    assert_absent(&home.vault().join("feedstocks"), &log.session);
}

#[test]
fn a_draw_heeds_a_rule_before_the_index_does() {
    let home = Home::new();
    home.claude_log(home.repository("shop", None)).turn("Decision: Use zqvault7.", "Yes.");
    let meeting = Arc::new(Barrier::new(2));
    let mut first_call = Some(Arc::clone(&meeting));
    home.model.misbehave(move |_| {
        let meeting = first_call.take()?;
        meeting.wait();
        meeting.wait();
        None
    });

    let draw = home.stillroom(&["draw"]).spawn();
    meeting.wait();
    home.sql(
        "durable.sqlite",
        r#"INSERT INTO forgotten VALUES ('{"kind":"before","time":"2200-01-01T00:00:00Z"}')"#,
    );
    meeting.wait();

    assert_eq!(draw.wait().code, Some(0));
    assert_eq!(home.model.calls().len(), 1);
    assert_absent(&home.vault(), "qvault7");
}

#[test]
fn the_next_daemon_finishes_a_forget_that_failed_midway() {
    let home = Home::new();
    let log = home.claude_log(home.repository("shop", None));
    log.turn("Decision: The code is zqvault7.", "Yes.");
    home.json(&["draw"]);
    home.json(&["brew"]);
    home.json(&["daemon", "stop"]);
    let claims = home.vault().join("knowledge");
    fs::set_permissions(&claims, Permissions::from_mode(0o500)).unwrap();

    let error = home.stillroom_bound_by_modes(&["forget", "--yes", &log.session]).fails();
    assert!(error.contains("some of its files are left"), "{error}");
    assert_eq!(home.json(&["knowledge", "--include-pending"])["total"], 0);

    home.json(&["daemon", "stop"]);
    fs::set_permissions(&claims, Permissions::from_mode(0o700)).unwrap();
    home.json(&["daemon", "start"]);
    wait_for("the claim to go", || holders(&home.vault(), "qvault7").is_empty());
}
