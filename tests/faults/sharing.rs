//! Two installations, each with its own logs and its own clone of one vault.

use std::{fs, path::PathBuf};

use itertools::Itertools;

use super::world::finish;
use crate::support::Home;

struct Machine {
    home: Home,
    repository: PathBuf,
}

impl Machine {
    fn new(hub: &Home) -> Self {
        let home = Home::new();
        let repository = home.repository("shop", Some("git@example.com:acme/shop.git"));
        let [hub, vault] = [hub.join("vault.git"), home.vault()].map(|it| it.display().to_string());
        home.git(home.path(), &["clone", &hub, &vault]);
        Self { home, repository }
    }

    fn decide(&self, tables: &[u8]) {
        for table in tables {
            let said = format!("Decision: Table{table} is append-only.");
            self.home.claude_log(&self.repository).turn(&said, "Understood.");
        }
        finish(&self.home);
    }

    /// What the manual tells its reader to do.
    fn exchange(&self) {
        let vault = self.home.vault();
        let commit = || {
            self.home.git(&vault, &["add", "--all"]);
            self.home.git(&vault, &["commit", "--allow-empty", "--message=Notes"]);
        };
        commit();
        self.home.try_git(&vault, &["pull", "--no-rebase", "--no-edit", "origin", "main"]).run();
        self.home.json(&["sync"]);
        self.home.json(&["brew"]);
        commit();
        self.home.git(&vault, &["push", "origin", "main"]);
    }
}

#[test]
fn two_machines_converge_with_no_claim_doubled_or_lost() {
    let hub = Home::new();
    hub.repository("seed", None);
    hub.git(hub.path(), &["clone", "--bare", "seed", "vault.git"]);
    let machines = [Machine::new(&hub), Machine::new(&hub)];
    let [one, other] = &machines;

    // First both make the same claim, and then both add to one that they share.
    for (ones, others) in [([1, 2], [2, 3]), ([1, 4], [1, 5])] {
        one.decide(&ones);
        other.decide(&others);
        [one, other, one].into_iter().for_each(Machine::exchange);
    }
    one.home.approve_all();
    one.decide(&[]);
    machines.iter().for_each(Machine::exchange);

    let [ones, others] = machines.each_ref().map(|machine| finish(&machine.home));
    assert_eq!((&ones.claims, &ones.documents), (&others.claims, &others.documents));
    assert_eq!((&ones.turns, ones.turns.len()), (&others.turns, 8));
    assert_eq!(
        ones.documents,
        (1..=5).map(|it| format!("- Table{it} is append-only.")).collect_vec()
    );
    let evidence = ones.claims.iter().map(|claim| claim.matches("[[fs-").count());
    assert_eq!(evidence.sorted().collect_vec(), [1, 1, 1, 2, 3]);
    for (machine, results) in machines.iter().zip([ones, others]) {
        assert_eq!(results.warnings, serde_json::json!([]));
        let subject = fs::read_to_string(machine.home.vault().join("masters/subjects/shop.md"));
        assert!(subject.unwrap().contains(machine.repository.to_str().unwrap()));
    }
}

#[test]
fn a_document_in_conflict_is_written_anew_although_it_cites_every_claim() {
    let home = Home::new();
    let machine = Machine { repository: home.repository("shop", None), home };
    machine.decide(&[1, 2]);
    let path = machine.home.vault().join("documents/shop/decisions.md");
    let (whole, theirs) = (fs::read_to_string(&path).unwrap(), "- Table2 is append-only.\n");
    let conflict = format!("<<<<<<< HEAD\n=======\n{theirs}>>>>>>> theirs\n");
    fs::write(&path, whole.replace(theirs, &conflict)).unwrap();
    assert!(
        !machine.home.stillroom(&["context"]).cwd(&machine.repository).succeeds().contains("<<<")
    );

    finish(&machine.home);

    assert_eq!(fs::read_to_string(&path).unwrap(), whole);
}
