//! `import` and `export`: claims from other tools' notes, and claims for teammates.

use std::{borrow::Cow, path::PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{ExportRequest, ExportResponse, ImportRequest, ImportResponse, Warning},
};

use super::claims::{About, with_status};
use crate::{
    client::Client,
    output::{Report, layout::Page},
    query::Hit,
};

#[derive(Debug, clap::Args)]
pub struct Import {
    /// Markdown files [default: the agents' memory files for this repository]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    about: About,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    /// The file whose marked block is written [default: AGENTS.md at the top of the repository]
    file: Option<PathBuf>,
}

pub async fn import(client: &Client, Import { files, about }: Import) -> Result<()> {
    let request = ImportRequest {
        files: files.iter().map(|file| client.absolute(file)).collect::<Result<_>>()?,
        cwd: client.cwd(),
        subject: about.subject.unwrap_or_default(),
        global: about.global,
    };
    client.printer.print(client.connect().await?.vault().import(request).await?.get_ref())
}

pub async fn export(client: &Client, Export { file }: Export) -> Result<()> {
    let file = file.map(|file| client.absolute(&file)).transpose()?.unwrap_or_default();
    let request = ExportRequest { cwd: client.cwd(), file };
    client.printer.print(client.connect().await?.vault().export(request).await?.get_ref())
}

impl Report for ImportResponse {
    fn json(&self) -> Value {
        json!({
            "files": self.files,
            "knowledge": self.claims.iter().map(with_status).collect::<Value>(),
            "skipped": self.skipped,
            "warnings": self.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        if self.files.is_empty() {
            return page.say("No agent has memory files for this repository. Name a Markdown file to import that.");
        }
        for claim in &self.claims {
            Hit::text(claim, page);
            page.gap();
        }
        let (claims, files) =
            (counted(self.claims.len() as u64, "claim"), counted(self.files.len() as u64, "file"));
        page.say(format!(
            "Imported {claims} from {files}, and skipped {} already known.",
            self.skipped
        ));
        if !self.claims.is_empty() {
            page.say("They reach a session once you approve them in `stillroom review`.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for ExportResponse {
    fn json(&self) -> Value {
        json!(self)
    }

    fn text(&self, page: &mut Page) {
        let (file, claims) = (&self.file, counted(self.claims, "claim"));
        page.say(match (self.changed, self.claims) {
            (false, 0) => "This repository has no approved claims to export.".to_owned(),
            (false, _) => format!("{file} is up to date, with {claims}."),
            (true, _) => format!("Wrote {claims} to {file}. Commit it to share them."),
        });
        if self.kept > 0 {
            page.say(format!("Kept {} that someone else exported.", counted(self.kept, "line")));
        }
    }
}
