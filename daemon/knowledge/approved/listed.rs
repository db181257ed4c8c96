//! What an injection shows of a claim. Pure.

use std::sync::Arc;

use stillroom::time::Time;

use super::stock::edition;
use crate::knowledge::{
    Claim,
    footprint::{self, Entry},
    shelf,
};

#[derive(Clone)]
pub struct Listed {
    pub id: String,
    pub statement: String,
    pub created: Time,
    /// Changes with the wording.
    pub edition: u32,
    pub(super) subject: String,
    pub(super) footprint: Arc<[Entry]>,
}

impl Listed {
    pub(super) fn of(claim: &Claim) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.clone(),
            statement: sections.statement.to_owned(),
            created: claim.created,
            edition: edition(&shelf::mark(claim)),
            subject: claim.subject.clone().unwrap_or_default(),
            footprint: footprint::entries(sections.evidence).into(),
        }
    }
}
