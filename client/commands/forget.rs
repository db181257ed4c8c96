//! `forget`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::{Result, ensure};
use dialoguer::Confirm;
use stillroom::{
    text::counted,
    time,
    v1::{ForgetRequest, forget_request::Repository},
};

use super::Client;
use crate::args::Forget;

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
        let is_sure = Confirm::new().with_prompt(question).default(false).interact()?;
        ensure!(is_sure, "nothing was forgotten.");
    }
    client.printer.print(privacy.forget(request).await?.get_ref())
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
