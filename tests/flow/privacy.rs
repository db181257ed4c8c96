//! The record of what a session was given is subject to redaction, exclusions and `forget`.

use super::{CENTS, ON_CENTS, Shop, named};
use crate::privacy::{assert_absent, holders};

/// Has a session be given the claim on a file, and waits until that is recorded.
fn read(shop: &Shop, session: &str, folder: &str) {
    assert_eq!(named(&shop.read(session, &format!("{folder}/vat.rs"))), ["vat"]);
    shop.home.stillroom(&["context", "--explain"]).cwd(&shop.folder).succeeds();
}

#[test]
fn forget_and_an_exclusion_reach_the_records_of_injections() {
    let shop = Shop::new(false);
    let (home, state) = (&shop.home, shop.home.state());
    shop.approve("vat", "Rates live in vat.rs.");
    let log = home.claude_log(&shop.folder);
    log.turn("Look at the rates", "Done.");
    read(&shop, &log.session, "zqfirst");
    read(&shop, "without-a-log", "zqsecond");

    home.json(&["forget", "--yes", &log.session]);
    read(&shop, &format!("{}/helper", log.session), "zqfirst-again");
    assert_absent(&state, "qfirst");
    assert_ne!(holders(&state, "qsecond"), [""; 0]);

    home.write_config("[privacy]\nexclude_folders = ['~/shop']");
    home.json(&["sync"]);
    read(&shop, "later", "zqsecond-again");
    assert_absent(&state, "qsecond");
}

#[test]
fn a_record_holds_nothing_private() {
    let shop = Shop::new(false);
    shop.home.write_config("[privacy]\npatterns = ['ACME-[a-z]+']");
    shop.home.json(&["sync"]);
    shop.approve("cents", CENTS);
    shop.approve("vat", "Rates live in vat.rs.");

    assert_eq!(shop.prompt("one", &format!("<private>{ON_CENTS}</private>")), "");
    assert_eq!(named(&shop.prompt("one", ON_CENTS)), ["cents"]);
    read(&shop, "one", "ACME-zqsecret");
    assert_absent(&shop.home.state(), "qsecret");
}
