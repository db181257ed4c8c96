//! What `forget` leaves for a person to judge: the files of theirs that may quote the turns.

use anyhow::Result;
use itertools::Itertools;
use stillroom::agents::Agent;

use super::{Eraser, Erasure, ids};
use crate::{knowledge::Filed, ledger::Located, logs::feedstock_id, privacy::Rule};

pub struct Remains {
    pub claims: Vec<Filed>,
    /// The paths of the documents that cite those claims.
    pub documents: Vec<String>,
    pub ledger_rows: Vec<Located>,
}

impl Eraser<'_> {
    /// This reads the whole ledger, so it comes after the erasing.
    pub async fn remains(&self, erasure: &Erasure) -> Result<Remains> {
        let ledger_rows = self.ledger.rows_blocked_by(&erasure.blocklist).await?;
        let turns = citable_ids(erasure, &ledger_rows);
        let claims = self.knowledge.all_citing(&turns).await?;
        let documents = self.knowledge.documents_citing(&claims).await?;
        Ok(Remains { claims, documents, ledger_rows })
    }
}

/// Rules and rows still name a turn that was forgotten before, or whose log is gone.
fn citable_ids(erasure: &Erasure, rows: &[Located]) -> Vec<String> {
    let in_rules = erasure.blocklist.rules().iter().filter_map(Rule::turn);
    let in_rows =
        rows.iter().filter_map(|it| it.row.text("session").zip(it.row.text("source_turn_id")));
    let named = in_rules.chain(in_rows).unique().flat_map(possible_ids);
    named.chain(ids(&erasure.turns)).collect()
}

/// A turn's id depends on its agent, which a rule does not name.
pub(super) fn possible_ids((session, turn): (&str, &str)) -> Vec<String> {
    Agent::ALL.into_iter().map(|agent| feedstock_id(agent, session, turn)).collect()
}
