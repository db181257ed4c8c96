//! `review`: the terminal UI, or the bare queue where there is no terminal for it.

use std::io::{self, IsTerminal};

use anyhow::Result;

use super::Client;
use crate::{
    agent_shell,
    review::{self, Link},
};

pub async fn run(client: &Client) -> Result<()> {
    let link = Link { state: &client.state, cwd: &client.cwd() };
    let is_dumb = client.environment.text("TERM") == Some("dumb");
    if !client.printer.is_for_people() || !io::stdin().is_terminal() || is_dumb {
        return client.printer.print(&link.waiting(0).await?);
    }
    agent_shell::refuse_approval(&client.environment)?;
    review::run(&client.environment, link).await
}
