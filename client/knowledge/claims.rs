//! `knowledge`, `knowledge show`, `remember`, `approve` and `reject`.

use std::borrow::Cow;

use anyhow::Result;
use clap::Subcommand;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::{counted, one_line},
    v1::{
        Claim, ClaimStatus, GetClaimsRequest, GetClaimsResponse, RememberRequest, RememberResponse,
        ReviewRequest, SearchClaimsRequest, Verdict, Warning,
    },
};

use crate::{
    agent_shell,
    client::Client,
    compat::knowbrew,
    output::{
        Encoder, Report, json,
        layout::{Page, accent, alert, dim, plain},
        words,
    },
    query::{Hit, QueryFlags, Results},
};

#[derive(Debug, clap::Args)]
pub struct Knowledge {
    #[command(subcommand)]
    pub command: Option<KnowledgeCommand>,
    #[command(flatten)]
    pub query: QueryFlags,
    /// Only this subject
    #[arg(long)]
    pub subject: Option<String>,
    /// Only this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
    /// Add superseded and rejected claims
    #[arg(long)]
    pub include_retired: bool,
}

#[derive(Debug, Subcommand)]
pub enum KnowledgeCommand {
    /// Show claims in full
    #[command(after_help = "Example: stillroom knowledge show kn-1a2b3c4d")]
    Show(ClaimIds),
}

#[derive(Debug, clap::Args)]
pub struct ClaimIds {
    /// Claim ids, or the start of each (kn-1a2b3c4d)
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct Remember {
    /// The claim, as a sentence that is clear without its conversation
    #[arg(value_name = "CLAIM", required = true)]
    pub words: Vec<String>,
    /// The type of knowledge [default: decision]
    #[arg(long)]
    pub r#type: Option<String>,
    #[command(flatten)]
    pub about: About,
    /// A claim that this one supersedes once it is approved, and whose type and subject it takes
    #[arg(long, value_name = "ID")]
    pub replaces: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct About {
    /// What it is about [default: this folder's repository]
    #[arg(long)]
    pub subject: Option<String>,
    /// Make it apply to every project
    #[arg(long, conflicts_with = "subject")]
    pub global: bool,
}

pub async fn run(client: &Client, args: Knowledge) -> Result<()> {
    if let Some(KnowledgeCommand::Show(claims)) = args.command {
        return show(client, claims.ids).await;
    }
    let (connection, query) = args.query.prepare(client).await?;
    let request = SearchClaimsRequest {
        query,
        subject: args.subject.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        include_pending: args.include_pending,
        include_retired: args.include_retired,
        cwd: client.cwd(),
    };
    let reply = connection.knowledge().search_claims(request).await?.into_inner();
    client.printer.print(&Results::within(
        args.query.budget(),
        client.tool,
        reply.claims,
        reply.total,
        reply.warnings,
    ))
}

pub async fn show(client: &Client, ids: Vec<String>) -> Result<()> {
    let request = GetClaimsRequest { ids, cwd: client.cwd() };
    let reply = client.connect().await?.knowledge().get_claims(request).await?;
    client.printer.print(reply.get_ref())
}

pub async fn remember(client: &Client, args: Remember) -> Result<()> {
    let request = RememberRequest {
        statement: args.words.join(" "),
        r#type: args.r#type.unwrap_or_default(),
        subject: args.about.subject.unwrap_or_default(),
        global: args.about.global,
        replaces: args.replaces.unwrap_or_default(),
        cwd: client.cwd(),
        sessions: agent_shell::sessions(&client.environment),
    };
    client.printer.print(client.connect().await?.vault().remember(request).await?.get_ref())
}

pub async fn review(client: &Client, ids: Vec<String>, verdict: Verdict) -> Result<()> {
    if verdict == Verdict::Approve {
        agent_shell::refuse_approval(&client.environment)?;
    }
    let request = ReviewRequest { ids, verdict: verdict.into() };
    let reply = client.connect().await?.knowledge().review(request).await?.into_inner();
    client.printer.print(&Reviewed { verdict, claims: reply.claims })
}

impl Hit for Claim {
    const NONE: &str = "No claims found.";
    const INSTEAD: &str = "--include-pending adds those that wait for `stillroom review`. \
        `stillroom draw` finds new ones.";

    fn json(&self) -> Value {
        knowbrew::claim_hit(self)
    }

    fn text(&self, page: &mut Page) {
        heading(page, self);
        if self.excerpt != one_line(&self.statement) {
            page.block(&self.statement);
        }
        page.highlighted(&self.excerpt, &self.highlights);
    }

    fn next_step(&self) -> Option<&'static str> {
        (self.status() == ClaimStatus::Pending)
            .then_some("Decide in `stillroom review`, or with `approve ID` or `reject ID`.")
    }
}

impl Report for GetClaimsResponse {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::shown_claims(self)
    }

    fn text(&self, page: &mut Page) {
        let short = |ids: &[String]| ids.iter().map(|id| words::short_id(id)).join(", ");
        for claim in &self.claims {
            page.gap();
            heading(page, claim);
            let mut stale = claim.stale_files.iter().map(|it| format!("{} (gone)", it.path));
            page.fields([
                ("from turns", short(&claim.feedstocks)),
                ("supersedes", short(&claim.supersedes)),
                ("superseded by", short(claim.superseded_by.as_slice())),
                ("updated", words::ago(claim.updated)),
                ("stale files", stale.join(", ")),
                ("file", claim.path.clone()),
            ]);
            page.gap();
            page.block(claim.body.trim());
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for RememberResponse {
    fn json(&self) -> Value {
        let Some(claim) = &self.claim else { return Value::Null };
        let mut reply = with_status(claim);
        reply["created"] = self.created.into();
        reply["path"] = claim.path.as_str().into();
        reply["warnings"] = json!(self.warnings);
        json::without_empty(reply, &["warnings"])
    }

    fn text(&self, page: &mut Page) {
        let Some(claim) = &self.claim else { return };
        Hit::text(claim, page);
        page.gap();
        if !self.created {
            page.say("This claim was there already.");
        }
        if claim.status() == ClaimStatus::Pending {
            let id = words::short_id(&claim.id);
            page.say(format!("It reaches a session after `stillroom approve {id}`."));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

/// Claims as they stand after a verdict.
pub struct Reviewed {
    pub verdict: Verdict,
    pub claims: Vec<Claim>,
}

impl Report for Reviewed {
    fn json(&self) -> Value {
        json!({ "knowledge": self.claims.iter().map(with_status).collect::<Value>() })
    }

    fn text(&self, page: &mut Page) {
        for claim in &self.claims {
            Hit::text(claim, page);
            page.gap();
        }
        let claims = counted(self.claims.len() as u64, "claim");
        page.say(if self.verdict == Verdict::Approve {
            format!(
                "Approved {claims}, with effect from the next session. \
                 `stillroom distill` updates the documents."
            )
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
        alert(if claim.stale_files.is_empty() { "" } else { "possibly stale" }),
    ]);
}

pub fn with_status(claim: &Claim) -> Value {
    let mut entry = Hit::json(claim);
    entry["status"] = status(claim).into();
    entry
}

pub fn status(claim: &Claim) -> String {
    words::name(claim.status())
}
