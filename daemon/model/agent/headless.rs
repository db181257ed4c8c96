//! Runs an agent's CLI in the repository, and follows what it prints.
//!
//! It prints to a file and not a pipe, so that the account of its edits outlives a killed daemon.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Seek, SeekFrom},
    mem,
    process::Output,
    time::Duration,
};

use chrono::Utc;
use serde_json::Value;
use stillroom::places::open_private;
use tempfile::TempDir;
use tokio::{process::Command, time::timeout};

use super::{CACHE_DISCOUNT, Conversation, Event, Host};
use crate::{
    model::{
        ModelError, Usage,
        budget::{Charge, Meter},
        cli, tokens_for,
    },
    process_group::ProcessGroup,
};

const POLL: Duration = Duration::from_millis(25);

/// How to read one CLI.
pub struct Format {
    pub program: &'static str,
    pub events: fn(&Value) -> Vec<Event>,
    /// What names the turn that a record belongs to, if the model made it.
    pub turn: fn(&Value) -> Option<&str>,
    /// Whether [`Self::conclude`] needs a record.
    pub is_conclusive: fn(&Value) -> bool,
    pub conclude: fn(&Output, &Meter) -> Result<String, ModelError>,
}

/// A command line, and the folder that holds its files.
pub struct Launch {
    pub command: Command,
    pub folder: TempDir,
    pub input: String,
}

/// What has been read of a run.
#[derive(Default)]
struct Transcript {
    turn: Option<String>,
    /// The size of the conversation at the start of this turn, and since.
    earlier_bytes: usize,
    new_bytes: usize,
    gave_account: bool,
    conclusion: Vec<u8>,
    /// The last line that was no JSON, which may say why there is no conclusion.
    stray: Vec<u8>,
}

pub async fn run(
    launch: Launch,
    format: &Format,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let bytes = conversation.assignment.prompt.len() + launch.input.len();
    let budget = conversation.budget;
    conversation.begin_turn()?;
    cli::limit_rate().await;
    let mut charge = budget.charge(conversation.limits.purpose, tokens_for(bytes)).await?;
    let mut transcript = Transcript { earlier_bytes: bytes, ..Transcript::default() };

    let meter = Meter::default();
    let ended = follow(launch, format, conversation, &mut charge, &mut transcript).await;
    let outcome = ended.and_then(|output| (format.conclude)(&output, &meter));
    let mut usage = meter.total();
    if usage == Usage::default() && transcript.turn.is_some() {
        usage.input_tokens = charge.estimate().into();
    }
    conversation.settle(charge, usage, outcome.as_ref().err()).await;
    outcome
}

async fn follow(
    Launch { mut command, folder, input }: Launch,
    format: &Format,
    conversation: &mut Conversation<'_, impl Host>,
    charge: &mut Charge<'_>,
    transcript: &mut Transcript,
) -> Result<Output, ModelError> {
    let (stdin, stderr) = (folder.path().join("input"), folder.path().join("errors"));
    fs::write(&stdin, input)?;
    open_private(conversation.assignment.output)?;
    let mut printed = BufReader::new(File::open(conversation.assignment.output)?);
    printed.seek(SeekFrom::End(0))?;
    command
        .current_dir(&conversation.assignment.fence.root)
        .stdin(File::open(stdin)?)
        .stdout(File::options().append(true).open(conversation.assignment.output)?)
        .stderr(File::create(&stderr)?);
    let since = Utc::now();
    let cannot_run = |error| ModelError::CannotRun(format.program, error);
    let (group, mut child) = ProcessGroup::spawn(command).map_err(cannot_run)?;

    let mut line = Vec::new();
    let status = loop {
        let ended = timeout(POLL, child.wait()).await.ok();
        while printed.read_until(b'\n', &mut line)? > 0
            && (line.ends_with(b"\n") || ended.is_some())
        {
            transcript.take(&mem::take(&mut line), format, conversation, charge).await?;
        }
        if let Some(status) = ended {
            break status.map_err(cannot_run)?;
        }
    };
    drop(group);
    if !line.is_empty() {
        transcript.take(&line, format, conversation, charge).await?;
    }
    if conversation.assignment.may_write && !transcript.gave_account {
        conversation.host.observe(Event::Unaccounted { since })?;
    }
    let Transcript { conclusion, stray, .. } = transcript;
    let stdout = mem::take(if conclusion.is_empty() { stray } else { conclusion });
    Ok(Output { status, stdout, stderr: fs::read(stderr)? })
}

impl Transcript {
    async fn take(
        &mut self,
        line: &[u8],
        format: &Format,
        conversation: &mut Conversation<'_, impl Host>,
        charge: &mut Charge<'_>,
    ) -> Result<(), ModelError> {
        let Ok(record) = serde_json::from_slice::<Value>(line) else {
            self.stray = line.to_vec();
            return Ok(conversation.record(String::from_utf8_lossy(line).into())?);
        };
        if (format.is_conclusive)(&record) {
            self.conclusion.extend(line);
        } else {
            self.gave_account = true;
        }
        if let Some(cost) = record["total_cost_usd"].as_f64() {
            *conversation.totals.cost.get_or_insert(0.0) += cost;
        }
        let turn = (format.turn)(&record).map(str::to_owned);
        for event in (format.events)(&record) {
            conversation.host.observe(event)?;
        }
        conversation.record(record)?;

        self.new_bytes += line.len();
        if let Some(turn) = turn
            && self.turn.replace(turn.clone()).is_some_and(|last| last != turn)
        {
            conversation.begin_turn()?;
            let tokens =
                tokens_for(self.earlier_bytes) / CACHE_DISCOUNT + tokens_for(self.new_bytes);
            self.earlier_bytes += mem::take(&mut self.new_bytes);
            charge.extend(tokens).await?;
        }
        Ok(())
    }
}
