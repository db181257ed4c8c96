//! Has an agent's CLI hold the conversation, with our tools in place of its own.
//!
//! The CLI runs in an empty folder and gets the tools over MCP. The server that it starts is only a
//! [`relay`] to a socket of the daemon's, so every read and write goes through the same [`Tools`]
//! as those of the built-in loop.

use std::{
    env,
    fs::{self, File},
    io, mem,
    net::Shutdown,
    os::unix::net::UnixStream,
    path::Path,
    process::{Output, Stdio},
    sync::Arc,
    thread,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixListener,
    sync::{mpsc, oneshot},
    task::JoinSet,
};

use super::{
    CACHE_DISCOUNT, Conversation, Event, Host,
    tools::{self, Outcome, Tools},
};
use crate::{
    model::{
        ModelError, Usage,
        budget::{Charge, Meter},
        claude::{self, Claude},
        cli::{self, Cli, PROMPT_FILE, ToolServer},
        codex::{self, Codex},
        tokens_for,
    },
    process_group::ProcessGroup,
};

const SOCKET: &str = "tools.sock";

/// How to read what one CLI prints, a JSON record to a line.
struct OutputFormat {
    /// What the model says in a record.
    remarks: fn(&Value) -> Vec<&str>,
    /// What names the turn that a record belongs to, if the model made it.
    turn: fn(&Value) -> Option<&str>,
    /// Whether [`Self::read_result`] needs a record.
    is_result: fn(&Value) -> bool,
    read_result: fn(&Output, &Meter) -> Option<Result<String, ModelError>>,
}

const CLAUDE: OutputFormat = OutputFormat {
    remarks: |record| {
        let blocks =
            record["message"]["content"].as_array().filter(|_| record["type"] == "assistant");
        blocks.into_iter().flatten().filter_map(|block| block["text"].as_str()).collect()
    },
    turn: |record| record["message"]["id"].as_str(),
    is_result: |record| record["is_error"].is_boolean(),
    read_result: claude::read_result,
};

const CODEX: OutputFormat = OutputFormat {
    remarks: |record| {
        let is_said =
            record["type"] == "item.completed" && record["item"]["type"] == "agent_message";
        record["item"]["text"].as_str().filter(|_| is_said).into_iter().collect()
    },
    // Codex does not say where a request ends, so each use of a tool counts as a turn.
    turn: |record| record["item"]["id"].as_str().filter(|_| record["type"] == "item.started"),
    is_result: |record| {
        matches!(record["type"].as_str(), Some("turn.completed" | "turn.failed"))
            || record["item"]["type"] == "agent_message"
    },
    read_result: codex::read_result,
};

pub async fn with_claude(
    claude: &Claude,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let turns = conversation.limits.turns.saturating_sub(conversation.totals.turns);
    let (model, input) = (conversation.model, conversation.assignment.input.to_string());
    let arguments = |server: &ToolServer| Claude::agent_arguments(server, model, turns);
    work(&claude.cli, &CLAUDE, arguments, input, conversation).await
}

pub async fn with_codex(
    codex: &Codex,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let model = conversation.model;
    let input = codex::without_skills(&conversation.assignment.input.to_string());
    let arguments = |server: &ToolServer| codex.agent_arguments(server, model);
    work(&codex.cli, &CODEX, arguments, input, conversation).await
}

async fn work(
    cli: &Cli,
    format: &'static OutputFormat,
    arguments: impl FnOnce(&ToolServer) -> Vec<String>,
    input: String,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let (prompt, budget) = (conversation.assignment.prompt, conversation.budget);
    let folder = cli.folder(&[(PROMPT_FILE, prompt), ("input", &input)])?;
    let arguments = arguments(&relay_command(folder.path())?);
    conversation.begin_turn()?;
    cli::limit_rate().await;
    let bytes = prompt.len() + input.len();
    let mut transcript = Transcript {
        format,
        charge: budget.charge(conversation.limits.purpose, tokens_for(bytes)).await?,
        turn: None,
        earlier_bytes: bytes,
        new_bytes: 0,
        result: Vec::new(),
        last_plain_line: Vec::new(),
    };

    let meter = Meter::default();
    let outcome = match run(cli, &arguments, folder.path(), &mut transcript, conversation).await {
        Ok(output) => cli.conclude((format.read_result)(&output, &meter), &output).await,
        Err(error) => Err(error),
    };
    let mut usage = meter.total();
    if usage == Usage::default() && transcript.turn.is_some() {
        usage.input_tokens = transcript.charge.estimate().into();
    }
    conversation.settle(transcript.charge, usage, outcome.as_ref().err()).await;
    outcome
}

/// Runs the CLI to its end, reading what it prints and answering its calls.
async fn run(
    cli: &Cli,
    arguments: &[String],
    folder: &Path,
    transcript: &mut Transcript<'_>,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<Output, ModelError> {
    let assignment = conversation.assignment;
    let mut tools = Tools::new(assignment.fence, assignment.may_write);
    // A socket's path has to be short, and the daemon works in the state folder.
    let listener = UnixListener::bind(cli.within_state(folder).join(SOCKET))?;
    let (sender, mut calls) = mpsc::channel(1);
    let server = McpServer { may_write: assignment.may_write, calls: sender };
    let mut connections = JoinSet::new();

    let (mut command, stderr) = (cli.command(folder), folder.join("errors"));
    command.args(arguments).stdin(File::open(folder.join("input"))?);
    command.stdout(Stdio::piped()).stderr(File::create(&stderr)?);
    let (group, mut child) = ProcessGroup::spawn(command).map_err(|it| cli.cannot_run(it))?;
    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n');
    let mut group = Some(group);
    loop {
        // Lines come first, so that a remark is reported before the call that follows it.
        tokio::select! {
            biased;
            line = lines.next_segment() => match line? {
                Some(line) => transcript.read(line, conversation).await?,
                None => break,
            },
            Some((name, arguments, reply)) = calls.recv() => {
                // The CLI may have given up on the call.
                let _ = reply.send(tools.call(&name, arguments, conversation.host).await?);
            }
            accepted = listener.accept() => drop(connections.spawn(server.clone().talk(accepted?.0))),
            // A process that it left running would hold the pipe open.
            _ = child.wait(), if group.is_some() => group = None,
        }
    }
    let Transcript { result, last_plain_line, .. } = transcript;
    let stdout = mem::take(if result.is_empty() { last_plain_line } else { result });
    Ok(Output { status: child.wait().await?, stdout, stderr: fs::read(stderr)? })
}

/// What has been read of a run, and what it has been charged so far.
struct Transcript<'a> {
    format: &'static OutputFormat,
    charge: Charge<'a>,
    turn: Option<String>,
    /// The size of the conversation at the start of this turn, and since.
    earlier_bytes: usize,
    new_bytes: usize,
    /// The records that [`OutputFormat::read_result`] needs.
    result: Vec<u8>,
    /// It may say why there is no result.
    last_plain_line: Vec<u8>,
}

impl Transcript<'_> {
    async fn read(
        &mut self,
        line: Vec<u8>,
        conversation: &mut Conversation<'_, impl Host>,
    ) -> Result<(), ModelError> {
        let Ok(record) = serde_json::from_slice::<Value>(&line) else {
            conversation.record(String::from_utf8_lossy(&line).into())?;
            self.last_plain_line = line;
            return Ok(());
        };
        if (self.format.is_result)(&record) {
            self.result.extend(line.iter().chain(b"\n"));
        }
        if let Some(cost) = record["total_cost_usd"].as_f64() {
            *conversation.totals.cost.get_or_insert(0.0) += cost;
        }
        for remark in (self.format.remarks)(&record) {
            conversation.host.observe(Event::Said(remark.to_owned()))?;
        }
        let turn = (self.format.turn)(&record).map(str::to_owned);
        conversation.record(record)?;

        self.new_bytes += line.len();
        if let Some(turn) = turn
            && self.turn.replace(turn.clone()).is_some_and(|last| last != turn)
        {
            conversation.begin_turn()?;
            let tokens =
                tokens_for(self.earlier_bytes) / CACHE_DISCOUNT + tokens_for(self.new_bytes);
            self.earlier_bytes += mem::take(&mut self.new_bytes);
            self.charge.extend(tokens).await?;
        }
        Ok(())
    }
}

/// Hands each call, with its name and arguments, to the task that owns the tools.
#[derive(Clone)]
struct McpServer {
    may_write: bool,
    calls: mpsc::Sender<(String, Value, oneshot::Sender<Outcome>)>,
}

impl McpServer {
    /// The CLI reports a connection that fails.
    async fn talk(self, stream: tokio::net::UnixStream) {
        if let Ok(running) = self.serve(stream).await {
            let _ = running.waiting().await;
        }
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tools::Tool { name, description, schema }| {
            let schema = Value::as_object(&schema).cloned().unwrap_or_default();
            model::Tool::new(name, description, Arc::new(schema))
        };
        let tools = tools::offered(self.may_write).into_iter().map(describe);
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reply, outcome) = oneshot::channel();
        let arguments = request.arguments.unwrap_or_default().into();
        // If the run is over, the reply's sender is dropped with the call.
        let _ = self.calls.send((request.name.into(), arguments, reply)).await;
        Ok(match outcome.await.unwrap_or_else(|_| Err("the run is over.".into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(reason) => CallToolResult::error(vec![ContentBlock::text(reason)]),
        }
        .into())
    }
}

fn relay_command(folder: &Path) -> io::Result<ToolServer> {
    let program = env::current_exe()?.to_string_lossy().into_owned();
    Ok(ToolServer {
        // Linux adds this once an upgrade has replaced the file. The new one relays as well.
        program: program.trim_end_matches(" (deleted)").to_owned(),
        arguments: ["--relay".to_owned(), folder.to_string_lossy().into_owned()],
    })
}

/// The whole of `stillroomd --relay FOLDER`: joins stdin and stdout to the socket in a call's folder.
pub fn relay(folder: &Path) -> io::Result<()> {
    env::set_current_dir(folder)?;
    let mut replies = UnixStream::connect(SOCKET)?;
    let mut requests = replies.try_clone()?;
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut requests).and_then(|_| requests.shutdown(Shutdown::Write))
    });
    io::copy(&mut replies, &mut io::stdout()).map(drop)
}
