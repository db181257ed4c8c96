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

use super::{CACHE_DISCOUNT, Event, Host, Shift};
use crate::{
    model::{ModelError, Usage, budget::Charge, pace, tokens_for, usage::Meter},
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
struct Reading {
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
    shift: &mut Shift<'_, impl Host>,
) -> Result<String, ModelError> {
    let bytes = shift.assignment.prompt.len() + launch.input.len();
    let budget = shift.budget;
    shift.begin_turn()?;
    pace::await_turn().await;
    let mut charge = budget.charge(shift.limits.purpose, tokens_for(bytes)).await?;
    let mut reading = Reading { earlier_bytes: bytes, ..Reading::default() };

    let meter = Meter::default();
    let ended = follow(launch, format, shift, &mut charge, &mut reading).await;
    let outcome = ended.and_then(|output| (format.conclude)(&output, &meter));
    let mut usage = meter.total();
    if usage == Usage::default() && reading.turn.is_some() {
        usage.input_tokens = charge.estimate().into();
    }
    shift.settle(charge, usage, outcome.as_ref().err()).await;
    outcome
}

async fn follow(
    Launch { mut command, folder, input }: Launch,
    format: &Format,
    shift: &mut Shift<'_, impl Host>,
    charge: &mut Charge<'_>,
    reading: &mut Reading,
) -> Result<Output, ModelError> {
    let (stdin, stderr) = (folder.path().join("input"), folder.path().join("errors"));
    fs::write(&stdin, input)?;
    open_private(shift.assignment.output)?;
    let mut printed = BufReader::new(File::open(shift.assignment.output)?);
    printed.seek(SeekFrom::End(0))?;
    command
        .current_dir(&shift.assignment.fence.root)
        .stdin(File::open(stdin)?)
        .stdout(File::options().append(true).open(shift.assignment.output)?)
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
            reading.take(&mem::take(&mut line), format, shift, charge).await?;
        }
        if let Some(status) = ended {
            break status.map_err(cannot_run)?;
        }
    };
    drop(group);
    if !line.is_empty() {
        reading.take(&line, format, shift, charge).await?;
    }
    if shift.assignment.may_write && !reading.gave_account {
        shift.host.observe(Event::Unaccounted { since })?;
    }
    let Reading { conclusion, stray, .. } = reading;
    let stdout = mem::take(if conclusion.is_empty() { stray } else { conclusion });
    Ok(Output { status, stdout, stderr: fs::read(stderr)? })
}

impl Reading {
    async fn take(
        &mut self,
        line: &[u8],
        format: &Format,
        shift: &mut Shift<'_, impl Host>,
        charge: &mut Charge<'_>,
    ) -> Result<(), ModelError> {
        let Ok(record) = serde_json::from_slice::<Value>(line) else {
            self.stray = line.to_vec();
            return Ok(shift.record(String::from_utf8_lossy(line).into())?);
        };
        if (format.is_conclusive)(&record) {
            self.conclusion.extend(line);
        } else {
            self.gave_account = true;
        }
        if let Some(cost) = record["total_cost_usd"].as_f64() {
            *shift.tally.cost.get_or_insert(0.0) += cost;
        }
        let turn = (format.turn)(&record).map(str::to_owned);
        for event in (format.events)(&record) {
            shift.host.observe(event)?;
        }
        shift.record(record)?;

        self.new_bytes += line.len();
        if let Some(turn) = turn
            && self.turn.replace(turn.clone()).is_some_and(|last| last != turn)
        {
            shift.begin_turn()?;
            let tokens =
                tokens_for(self.earlier_bytes) / CACHE_DISCOUNT + tokens_for(self.new_bytes);
            self.earlier_bytes += mem::take(&mut self.new_bytes);
            charge.extend(tokens).await?;
        }
        Ok(())
    }
}
