//! `document`.

use anyhow::Result;
use serde_json::Value;
use stillroom::v1::{Document, SearchDocumentsRequest};

use crate::{
    client::Client,
    compat::knowbrew,
    output::{
        layout::{Page, accent, alert, dim},
        words,
    },
    query::{Hit, QueryFlags, Results},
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
    let (connection, query) = args.query.prepare(client).await?;
    let request = SearchDocumentsRequest {
        query,
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
        with_text: false,
    };
    let reply = connection.vault().search_documents(request).await?.into_inner();
    client.printer.print(&Results::within(
        args.query.budget(),
        client.tool,
        reply.documents,
        reply.total,
        reply.warnings,
    ))
}

impl Hit for Document {
    const NONE: &str = "No documents found.";
    const INSTEAD: &str = "`stillroom distill` writes them from approved claims.";

    fn json(&self) -> Value {
        knowbrew::document_hit(self)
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
