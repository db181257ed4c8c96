//! `document`.

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::v1::{Document, SearchDocumentsRequest};

use crate::{
    client::Client,
    compat::Tool,
    output::{
        json,
        layout::{Page, accent, alert, dim},
        words,
    },
    query::{self, Hit, QueryFlags, Results},
};

#[derive(Debug, clap::Args)]
pub struct Documents {
    #[command(flatten)]
    pub query: QueryFlags,
    /// Only this subject
    #[arg(long)]
    pub subject: Option<String>,
    /// Only documents made from this template
    #[arg(long)]
    pub template: Option<String>,
}

pub async fn run(client: &Client, args: Documents) -> Result<()> {
    let query = query::from_flags(client, &args.query)?;
    let budget = query::budget(args.query.max_tokens, query.limit);
    let request = SearchDocumentsRequest {
        query: Some(query),
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
    };
    let connection = query::connect(client, &args.query).await?;
    let mut reply = connection.vault().search_documents(request).await?.into_inner();
    if client.tool == Tool::Knowbrew {
        reply.documents.iter_mut().for_each(|document| document.excerpt.clear());
    }
    client.printer.print(&Results::within(budget, reply.documents, reply.total, reply.warnings))
}

impl Hit for Document {
    const NONE: &str = "No documents found.";
    const INSTEAD: &str = "`stillroom distill` writes them from approved claims.";

    fn json(&self) -> Value {
        let hit = json!({
            "id": self.id,
            "timestamp": json::timestamp(self.modified),
            "subject": self.subject,
            "claim": self.lead,
            "template": self.template,
            "path": self.path,
            "outdated": self.outdated.then_some(true),
        });
        let hit = json::with_excerpt(hit, &self.excerpt, &self.highlights);
        json::without_empty(hit, &["claim", "outdated", "excerpt"])
    }

    fn text(&self, page: &mut Page) {
        let mark = if self.outdated { "outdated" } else { "" };
        page.line([accent(&self.id), dim(words::ago(self.modified)), alert(mark)]);
        page.line([dim(&self.path)]);
        if self.excerpt.is_empty() {
            page.block(&self.lead);
        } else {
            page.highlighted(&self.excerpt, &self.highlights);
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        self.outdated.then_some("`stillroom distill` rewrites what cites a withdrawn claim.")
    }
}
