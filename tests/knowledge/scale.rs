//! However large a subject grows, each request to the model stays small.

use std::fs;

use super::{CENTS, ORIGIN, decide, learn, shown};
use crate::support::Home;

const CLAIMS: usize = 5000;
const MAX_REQUEST_BYTES: usize = 64_000;

#[test]
fn a_subject_with_five_thousand_claims_brews_and_distills() {
    const REVERSAL: &str = "Service4321 listens on a Unix socket.";
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    let id = learn(&home, CENTS);
    let path = home.vault().join(format!("knowledge/{id}.md"));
    let note = fs::read_to_string(&path).unwrap().replace("approved: false", "approved: true");
    fs::remove_file(path).unwrap();
    for n in 0..CLAIMS {
        let statement = format!("Service{n} listens on port {n}.");
        let note = note.replace(&id, &format!("kn-{n}")).replace(CENTS, &statement);
        home.write(home.vault().join(format!("knowledge/kn-{n}.md")), note);
    }
    assert_eq!(home.json(&["distill"])["knowledge_used"], CLAIMS);

    decide(&home, &shop, REVERSAL);
    let id = learn(&home, REVERSAL);
    assert_eq!(shown(&home, &id)["knowledge"]["supersedes"][0], "kn-4321");

    let largest = home.model.calls().iter().map(|call| call.body.to_string().len()).max().unwrap();
    assert!(largest < MAX_REQUEST_BYTES, "{largest}");
}
