//! `forget`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::{Result, ensure};
use stillroom::{
    text::counted,
    time,
    v1::{ForgetRequest, forget_request::Repository},
};

use super::{Client, follow};
use crate::{args::Forget, ask};

pub async fn run(client: &Client, args: Forget) -> Result<()> {
    let request = ForgetRequest {
        ids: [args.ids, args.named].concat(),
        repository: args.repo.map(|given| repository(client, given)).transpose()?,
        before: args.before.map(time::to_wire),
        dry_run: args.dry_run,
    };
    let mut privacy = client.connect().await?.privacy();
    if !args.yes && !args.dry_run && client.printer.is_for_people() && io::stdin().is_terminal() {
        let plan = privacy.forget(ForgetRequest { dry_run: true, ..request.clone() }).await?;
        let (turns, sessions) = (plan.get_ref().turns, plan.get_ref().sessions);
        let question = format!(
            "Forget {} in {} for good?",
            counted(turns, "turn"),
            counted(sessions, "session")
        );
        let is_sure = ask::interruptible(|| ask::confirm(&question, false))?;
        ensure!(is_sure, "nothing was forgotten.");
    }
    let forgetting = async { Ok(privacy.forget(request).await?.into_inner()) };
    let fate = "Run the command again to be sure that all of it is forgotten.";
    client.printer.print(&follow::until_interrupted(forgetting, fate).await?)
}

/// The folder may be long gone, so an address is told by its host.
fn repository(client: &Client, given: String) -> Result<Repository> {
    ensure!(!given.is_empty(), "--repo is empty. Give a folder, or a remote's address.");
    let folder = client.absolute(Path::new(&given))?;
    let host = given.split('/').next().unwrap_or_default();
    let is_address = host.contains([':', '.']) && !host.starts_with('.');
    Ok(if is_address && !Path::new(&folder).exists() {
        Repository::Remote(given)
    } else {
        Repository::Folder(folder)
    })
}
