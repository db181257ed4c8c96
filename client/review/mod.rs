//! `review`: a terminal UI for judging claims, or the bare queue where there is no terminal.
//! `browse` is its search alone.
//!
//! `model` decides and `view` draws, and both are pure. This loop joins them to the terminal and
//! the daemon, and never waits for the daemon between a key and its frame.

mod calls;
mod link;
mod model;
mod queue;
mod terminal;
mod view;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use ratatui::crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use rustix::process::{Signal, kill_current_process_group};
use stillroom::{places::Environment, v1::ResumeCommand};
use tokio::signal::unix::{SignalKind, signal};

use self::{
    calls::Calls,
    link::Link,
    model::{App, Event, Notice, View},
    terminal::{Keyboard, Screen},
};
use crate::{agent_shell, client::Client, exit, history::resume, output::stderr};

pub async fn run(client: &Client) -> Result<()> {
    let link = Link { state: &client.state, cwd: &client.cwd() };
    if !has_screen(client) {
        return client.printer.print(&link.waiting(0).await?);
    }
    agent_shell::refuse_approval(&client.environment)?;
    let mut app = App::default();
    app.update(Event::Listed(View::Waiting, link.waiting(FIRST_CLAIMS).await?));
    run_in_terminal(client, link, app).await
}

pub async fn browse(client: &Client, query: String) -> Result<()> {
    ensure!(
        has_screen(client),
        "`browse` needs a terminal. Use `stillroom search` or `stillroom session list`."
    );
    client.connect().await?;
    run_in_terminal(client, Link { state: &client.state, cwd: &client.cwd() }, App::browsing(query))
        .await
}

fn has_screen(client: &Client) -> bool {
    let is_dumb = client.environment.text("TERM") == Some("dumb");
    client.printer.is_for_people() && io::stdin().is_terminal() && !is_dumb
}

/// Enough for the first frame. The rest of a long queue follows it at once.
const FIRST_CLAIMS: u32 = 200;
/// In raw mode the terminal leaves Ctrl-Z to us.
const SUSPEND: KeyEvent = KeyEvent::new(KeyCode::Char('z'), KeyModifiers::CONTROL);

async fn run_in_terminal(client: &Client, link: Link<'_>, mut app: App) -> Result<()> {
    let mut calls = Calls::new(link);
    let outcome = event_loop(&mut app, &mut calls, link, &client.environment).await;

    // However it ended, what was decided is written.
    app.notice = None;
    calls.finish(&mut app).await;
    let tally = app.outbox.tally();
    if !tally.is_empty() {
        stderr::note(&format!("{tally}, with effect from the next session."));
    }
    if let Some(Notice::Problem(reason)) = app.notice {
        bail!("a decision was not written: {reason}");
    }
    let resumed = outcome.context("cannot use the terminal")?;
    resumed.map_or(Ok(()), |command| resume::enter(client, command))
}

/// Runs until the person quits or picks a session, or a signal comes, and leaves the terminal as it was.
async fn event_loop(
    app: &mut App,
    calls: &mut Calls<'_>,
    link: Link<'_>,
    environment: &Environment,
) -> Result<Option<ResumeCommand>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let has_colour = environment.text("NO_COLOR").is_none();
    let (mut screen, mut keyboard) = (Screen::take()?, Keyboard::new());
    while !app.is_quitting {
        if let Some(turn) = app.resuming.take() {
            match link.resume_command(turn).await {
                Ok(command) => return Ok(Some(command)),
                Err(error) => app.update(Event::Failed(exit::message(&error))),
            }
        }
        if let Some(path) = calls.dispatch(app) {
            keyboard.release().await?;
            drop(screen);
            let edited = terminal::edit(environment, path).await;
            // A Ctrl-C in the editor reached us too, but was not meant for us.
            interrupt = signal(SignalKind::interrupt())?;
            screen = Screen::take()?;
            app.update(Event::Finished(edited.map_err(|error| exit::message(&error))));
            continue;
        }
        calls.await_preview_briefly(app).await;
        screen.draw(|frame| app.viewport = view::draw(frame, app, has_colour))?;
        tokio::select! {
            input = keyboard.next() => match input? {
                Input::Key(key) if key == SUSPEND => {
                    drop(screen);
                    kill_current_process_group(Signal::TSTP)?;
                    screen = Screen::take()?;
                }
                Input::Key(key) => app.update(Event::Key(key)),
                Input::Paste(text) => app.update(Event::Pasted(text)),
                // A resize needs only the next frame.
                _ => {}
            },
            () = calls.deliver(app) => {}
            _ = terminate.recv() => break,
            _ = hangup.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    Ok(None)
}
