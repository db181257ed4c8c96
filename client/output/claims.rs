//! Claims, as `knowledge`, `knowledge show`, `approve` and `reject` print them.

use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{Claim, ClaimStatus, GetClaimsResponse, Verdict},
};

use super::{
    Report, json,
    page::{Page, accent, alert, dim, plain},
    results::Hit,
    words,
};

/// The properties that a note may lack.
const OPTIONAL: [&str; 7] = [
    "established_by",
    "subject",
    "supersedes",
    "superseded_by",
    "superseded_at",
    "invalidated_at",
    "organized_at",
];

impl Hit for Claim {
    const NONE: &str = "No claims found.";

    fn json(&self) -> Value {
        let hit = json!({
            "id": self.id,
            "subject": self.subject,
            "type": self.r#type,
            "claim": self.statement,
        });
        json::without_empty(hit, &["subject", "type", "claim"])
    }

    fn text(&self, page: &mut Page) {
        heading(page, self);
        page.block(&self.statement);
    }

    fn next_step(&self) -> Option<&'static str> {
        (self.status() == ClaimStatus::Pending)
            .then_some("Decide with `stillroom approve ID` or `stillroom reject ID`.")
    }
}

impl Report for GetClaimsResponse {
    fn json(&self) -> Value {
        let entry = |claim: &Claim| {
            json!({
                "id": claim.id,
                "knowledge": properties(claim),
                "body": claim.body,
                "path": claim.path,
            })
        };
        json!({ "knowledge": self.claims.iter().map(entry).collect::<Value>(), "warnings": null })
    }

    fn text(&self, page: &mut Page) {
        let short = |ids: &[String]| {
            ids.iter().map(|id| words::short_id(id)).collect::<Vec<_>>().join(", ")
        };
        for claim in &self.claims {
            page.gap();
            heading(page, claim);
            page.fields([
                ("from turns", short(&claim.feedstocks)),
                ("supersedes", short(&claim.supersedes)),
                ("superseded by", short(claim.superseded_by.as_slice())),
                ("updated", words::local_time(claim.updated)),
                ("file", claim.path.clone()),
            ]);
            page.gap();
            page.block(claim.body.trim());
        }
    }
}

/// Claims as they stand after a verdict.
pub struct Reviewed {
    pub verdict: Verdict,
    pub claims: Vec<Claim>,
}

impl Report for Reviewed {
    fn json(&self) -> Value {
        let entry = |claim: &Claim| {
            let mut entry = Hit::json(claim);
            entry["status"] = status(claim).into();
            entry
        };
        json!({ "knowledge": self.claims.iter().map(entry).collect::<Value>() })
    }

    fn text(&self, page: &mut Page) {
        for claim in &self.claims {
            Hit::text(claim, page);
            page.gap();
        }
        let claims = counted(self.claims.len() as u64, "claim");
        page.say(if self.verdict == Verdict::Approve {
            format!("Approved {claims}. Next, `stillroom distill` writes what sessions are given.")
        } else {
            format!("Rejected {claims}, with effect from the next session.")
        });
    }
}

fn heading(page: &mut Page, claim: &Claim) {
    let style = if claim.status() == ClaimStatus::Pending { alert } else { dim };
    page.line([
        accent(words::short_id(&claim.id)),
        plain(claim.subject()),
        dim(&claim.r#type),
        style(status(claim)),
    ]);
}

/// The note's front matter, in the file's order, and the status that follows from it.
fn properties(claim: &Claim) -> Value {
    let properties = json!({
        "id": claim.id,
        "created": json::timestamp(claim.created),
        "updated": json::timestamp(claim.updated),
        "established_by": claim.established_by,
        "type": claim.r#type,
        "subject": claim.subject,
        "feedstocks": claim.feedstocks,
        "approved": claim.approved,
        "supersedes": claim.supersedes,
        "superseded_by": claim.superseded_by,
        "superseded_at": json::timestamp(claim.superseded_at),
        "invalidated_at": json::timestamp(claim.invalidated_at),
        "organized_at": json::timestamp(claim.organized_at),
        "status": status(claim),
    });
    json::without_empty(properties, &OPTIONAL)
}

pub fn status(claim: &Claim) -> &'static str {
    match claim.status() {
        ClaimStatus::Pending => "pending",
        ClaimStatus::Active => "active",
        ClaimStatus::Superseded => "superseded",
        ClaimStatus::Invalidated => "invalidated",
        ClaimStatus::Unspecified => "unknown",
    }
}
