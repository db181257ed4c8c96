//! `session resume`: hands the terminal to the agent, in the session's folder.

use std::{
    io::{self, IsTerminal},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    files::canonical,
    saved_places::SavedPlaces,
    v1::{GetResumeCommandRequest, ResumeCommand},
};

use crate::{
    agent_shell,
    client::Client,
    output::{Report, json, layout::Page, stderr, words},
};

pub async fn run(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    enter(client, history.get_resume_command(GetResumeCommandRequest { id }).await?.into_inner())
}

/// Replaces this process with the agent. Where no person is typing, it prints the command instead.
pub fn enter(client: &Client, resume: ResumeCommand) -> Result<()> {
    let launch = Launch { profile: profile(client, &resume), resume };
    let is_attended = client.printer.is_for_people() && io::stdin().is_terminal();
    if !is_attended || agent_shell::mark(&client.environment).is_some() {
        return client.printer.print(&launch);
    }
    let ResumeCommand { command: words, cwd, repo_root, .. } = &launch.resume;
    let (program, arguments) = words.split_first().context("the daemon named no program")?;
    let here = client.cwd();
    let folder = [cwd, repo_root].into_iter().find(|it| Path::new(it).is_dir()).unwrap_or(&here);
    if folder != cwd {
        stderr::note(&words::with_tilde(&format!(
            "{cwd} is gone, so the session goes on in {folder}."
        )));
    }
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env("PWD", folder);
    match &launch.profile {
        Some((variable, Some(home))) => command.env(variable, home),
        Some((variable, None)) => command.env_remove(variable),
        None => &mut command,
    };
    Err(command.exec())
        .with_context(|| format!("cannot run `{program}`. Install it, or put it on your PATH"))
}

/// A variable, and its value unless it is to be unset.
type Profile = (&'static str, Option<PathBuf>);

/// What makes the agent use the profile that has the log, if this shell would have it use another.
/// A folder of logs that is no profile, such as a backup, must not supply the agent's settings.
fn profile(client: &Client, resume: &ResumeCommand) -> Option<Profile> {
    let (agent, shell) = (Agent::from_wire(resume.agent())?, &client.environment);
    let has_the_log = |home: &PathBuf| Path::new(&resume.log).starts_with(canonical(home));
    let variable = agent.traits().home_variable;
    if has_the_log(&agent.home(shell)) {
        return None;
    }
    let profiles = SavedPlaces::read(&client.state).unwrap_or_default().profiles.into_iter();
    match profiles.filter(|it| it.0 == agent).map(|it| it.1).find(has_the_log) {
        Some(home) if agent.traits().under_variable.is_some() => {
            Some((variable, home.parent().map(Path::to_owned)))
        }
        Some(home) => Some((variable, Some(home))),
        None => has_the_log(&agent.usual_home(shell)).then_some((variable, None)),
    }
}

struct Launch {
    resume: ResumeCommand,
    profile: Option<Profile>,
}

impl Report for Launch {
    fn json(&self) -> Value {
        let ResumeCommand { session, command, cwd, .. } = &self.resume;
        let reply = json!({
            "session": session,
            "agent": words::agent(self.resume.agent()),
            "command": command,
            "cwd": json::text_or_null(cwd),
            "env": self.profile.as_ref().map(|(variable, home)| json!({ *variable: home })),
        });
        json::without_empty(reply, &["env"])
    }

    fn text(&self, page: &mut Page) {
        let setting = match &self.profile {
            Some((variable, Some(home))) => {
                format!("{variable}={} ", shell_words::quote(&home.to_string_lossy()))
            }
            Some((variable, None)) => format!("env -u {variable} "),
            None => String::new(),
        };
        let (folder, command) =
            (shell_words::quote(&self.resume.cwd), shell_words::join(&self.resume.command));
        page.say(format!("In a terminal of your own, run `cd {folder} && {setting}{command}`."));
    }
}
