//! Has an agent write a wiki's first pages. What they are about is for its prompt to say.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use chrono::Local;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::text::counted;
use uuid::Uuid;

use super::{
    Caller, Report, Scribe, identity,
    sitting::{Role, Sitting},
};
use crate::{
    almanac::{Wiki, registry::Naming},
    fault::Fault,
    model::agent::Terms,
};

const MAX_TURNS: u32 = 100;

const FOUNDER: Role = Role {
    name: "bootstrap",
    prompt: include_str!("../../../prompts/bootstrap.md"),
    may_write: true,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bootstrap {
    pub folder: PathBuf,
    /// Whether a person named the folder. It then need not be in a git repository.
    pub is_named: bool,
    pub model: Option<String>,
    pub force: bool,
}

impl Scribe {
    pub(super) async fn bootstrap(
        &self,
        request: &Bootstrap,
        caller: Caller<'_>,
    ) -> Result<Report> {
        let (model, variables) = (request.model.as_deref(), caller.variables);
        let agent = self
            .hire(Terms { purpose: "bootstrap", model, max_turns: MAX_TURNS, variables })
            .await?;
        let wiki = self.wiki_to_start(request).await?;
        let random = Uuid::new_v4().as_fields().0;
        let name = format!("bootstrap-{}-{random:08x}", Local::now().format("%Y%m%d-%H%M%S"));
        let mut sitting = Sitting::begin(self, &wiki, agent, &name, caller).await?;
        let work = async {
            sitting.assign(&FOUNDER, &[]).await?;
            sitting.check(&FOUNDER, &Value::Null).await
        };
        let outcome = work.await;
        sitting.end(outcome, Vec::new()).await
    }

    async fn wiki_to_start(&self, request: &Bootstrap) -> Result<Wiki> {
        let Bootstrap { folder, is_named, force, .. } = request;
        let shown = folder.display();
        ensure!(folder.is_dir(), Fault::Invalid(format!("{shown} is no folder. Correct --path.")));
        let top = folder.ancestors().find(|folder| folder.join(".git").exists());
        ensure!(
            top.is_some() || *is_named,
            Fault::Invalid(format!(
                "{shown} is not in a git repository. Run this in one, or give --path."
            ))
        );
        let Some(wiki) = self.almanac.around(folder).await? else {
            // People keep their settings in a repository at home, which is no project.
            let root = top.filter(|&top| top != self.almanac.home).unwrap_or(folder);
            let naming =
                Naming { name: identity::name(root), description: identity::description(root) };
            return Ok(self.almanac.init(root, naming).await?.wiki);
        };
        let catalog = self.almanac.catalog(&wiki).await?;
        let pages = (catalog.pages.len() + catalog.skipped()) as u64;
        ensure!(
            pages == 0 || *force,
            Fault::Invalid(format!(
                "{}/ already initialized with {}. \
                 Use 'almanac capture' instead, or --force to overwrite.",
                wiki.layout.folder(),
                counted(pages, "page")
            ))
        );
        Ok(self.almanac.init(&wiki.root, Naming::default()).await?.wiki)
    }
}
