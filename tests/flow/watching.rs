//! However the vault is changed, the very next injection and query know of it.

use std::{fs, os::unix::fs::symlink, path::Path};

use super::{CENTS, ON_CENTS, Shop, named};

fn withdraw(note: &Path) {
    let text = fs::read_to_string(note).unwrap();
    fs::write(note, text.replace("approved: true", "approved: false")).unwrap();
}

#[track_caller]
fn assert_given(shop: &Shop, expected: &[&str]) {
    assert_eq!(named(&shop.prompt("", ON_CENTS)), expected);
    assert_eq!(named(&shop.start("", "").context), expected);
    assert_eq!(shop.home.json(&["knowledge"])["total"], expected.len());
}

#[test]
fn an_edit_counts_at_once() {
    let shop = Shop::new(true);
    for _ in 0..20 {
        let note = shop.approve("cents", CENTS);
        assert_eq!(named(&shop.prompt("", ON_CENTS)), ["cents"]);
        withdraw(&note);
        assert_eq!(shop.prompt("", ON_CENTS), "");
    }
    shop.approve("cents", CENTS);
    assert_given(&shop, &["cents"]);
    let keys = "subject: \"[[shop]]\"\napproved: true\nsupersedes: [\"[[kn-cents]]\"]";
    shop.write_claim("heir", keys, &format!("{CENTS} Always."));
    assert_given(&shop, &["heir"]);

    shop.home
        .write(shop.home.vault().join("masters/subjects/shop.md"), "---\naliases: [/x]\n---\n");
    assert_eq!(shop.prompt("", ON_CENTS), "");
}

#[test]
fn folders_may_come_move_and_go() {
    let shop = Shop::new(true);
    let (note, claims) = (shop.approve("cents", CENTS), shop.home.vault().join("knowledge"));
    assert_given(&shop, &["cents"]);

    fs::create_dir(claims.join("v1.0")).unwrap();
    fs::rename(note, claims.join("v1.0/kn-cents.md")).unwrap();
    assert_given(&shop, &["cents"]);
    fs::rename(claims.join("v1.0"), shop.home.join("attic")).unwrap();
    assert_given(&shop, &[]);

    fs::remove_dir(&claims).unwrap();
    fs::rename(shop.home.join("attic"), &claims).unwrap();
    assert_given(&shop, &["cents"]);
    withdraw(&claims.join("kn-cents.md"));
    assert_given(&shop, &[]);
}

#[test]
fn a_withdrawal_that_sends_no_event_holds_too() {
    let links: [fn(&Path, &Path); 2] =
        [|from, to| symlink(from, to).unwrap(), |from, to| fs::hard_link(from, to).unwrap()];
    let shop = Shop::new(true);
    let elsewhere = shop.home.join("kn-cents.md");
    for link in links {
        for is_start in [false, true] {
            let note = shop.approve("cents", CENTS);
            fs::rename(&note, &elsewhere).unwrap();
            link(&elsewhere, &note);
            assert_given(&shop, &["cents"]);

            withdraw(&elsewhere);
            let given =
                if is_start { shop.start("", "").context } else { shop.prompt("", ON_CENTS) };
            assert_eq!(given, "");
            fs::remove_file(note).unwrap();
            shop.home.json(&["sync"]);
        }
    }
}
