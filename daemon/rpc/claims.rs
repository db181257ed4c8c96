//! Claims on the wire, as several services give them.

use stillroom::{time, v1};
use tonic::Result;

use super::{Api, convert, status};
use crate::knowledge::{self, ClaimFile, Verdict};

impl Api {
    /// Claims, with the names that make them possibly stale.
    pub(super) async fn inspected(
        &self,
        filed: Vec<ClaimFile>,
        cwd: &str,
    ) -> Result<Vec<v1::Claim>> {
        let stale = self.knowledge.missing_names(&filed, convert::optional_cwd(cwd));
        let stale = stale.await.map_err(status)?;
        Ok(filed
            .into_iter()
            .zip(stale)
            .map(|(filed, names)| with_missing_names(filed, names))
            .collect())
    }
}

pub fn verdict(verdict: v1::Verdict) -> Option<Verdict> {
    match verdict {
        v1::Verdict::Approve => Some(Verdict::Approve),
        v1::Verdict::Reject => Some(Verdict::Reject),
        v1::Verdict::Unspecified => None,
    }
}

pub fn with_missing_names(filed: ClaimFile, names: Vec<String>) -> v1::Claim {
    v1::Claim {
        stale_files: names.into_iter().map(|path| v1::StaleFile { path, gone: true }).collect(),
        ..filed.into()
    }
}

impl From<ClaimFile> for v1::Claim {
    fn from(ClaimFile { path, claim }: ClaimFile) -> Self {
        let status = match claim.status() {
            knowledge::Status::Unbrewed | knowledge::Status::Pending => v1::ClaimStatus::Pending,
            knowledge::Status::Active => v1::ClaimStatus::Active,
            knowledge::Status::Superseded => v1::ClaimStatus::Superseded,
            knowledge::Status::Invalidated => v1::ClaimStatus::Invalidated,
        };
        Self {
            statement: claim.statement().to_owned(),
            id: claim.id,
            status: status.into(),
            r#type: claim.kind,
            subject: claim.subject,
            body: claim.body + "\n",
            path: path.to_string_lossy().into_owned(),
            approved: claim.approved,
            established_by: claim.established_by,
            feedstocks: claim.feedstocks.into_iter().collect(),
            supersedes: claim.supersedes.into_iter().collect(),
            superseded_by: claim.superseded_by,
            created: Some(time::to_wire(claim.created)),
            updated: Some(time::to_wire(claim.updated)),
            organized_at: claim.organized_at.map(time::to_wire),
            superseded_at: claim.superseded_at.map(time::to_wire),
            invalidated_at: claim.invalidated_at.map(time::to_wire),
            ..Self::default()
        }
    }
}
