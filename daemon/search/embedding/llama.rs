//! Keeps a `llama-server` on a loopback port, and asks it for vectors.

use std::{
    env,
    fs::File,
    io::{self, Read, Seek},
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process::{ExitStatus, Stdio},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use reqwest::Client;
use rustix::process::setpriority_pgrp;
use serde::Deserialize;
use serde_json::json;
use stillroom::text::{cut_end, one_line};
use tokio::{
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::{BACKGROUND_NICENESS, manifest::LlamaServer};
use crate::process_group::ProcessGroup;

/// What a program needs to start, and to find a GPU. The daemon's keys are not among them.
const INHERITED: [&str; 5] = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"];

/// For the server's start, and for each vector.
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(25);
const QUOTED_BYTES: usize = 400;

pub struct Llama {
    process: Mutex<Child>,
    _group: ProcessGroup,
    client: Client,
    address: String,
    /// Any user of the machine can reach the port.
    key: String,
}

#[derive(Deserialize)]
struct Reply {
    data: [Datum; 1],
}

#[derive(Deserialize)]
struct Datum {
    embedding: Vec<f32>,
}

impl Llama {
    /// Returns once the server has loaded the model.
    pub async fn start(weights: &Path, server: &LlamaServer, max_tokens: usize) -> Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let key = uuid::Uuid::new_v4().to_string();
        let mut stderr = tempfile::tempfile()?;
        let mut command = command(weights, server, max_tokens, port);
        command.env("LLAMA_API_KEY", &key).stderr(stderr.try_clone()?);
        let program = server.program.display();
        let (group, process) =
            ProcessGroup::spawn(command).with_context(|| format!("cannot run {program}"))?;
        // This fails only if it has ended, or has a lower priority already.
        let _ = setpriority_pgrp(Some(group.id), BACKGROUND_NICENESS);
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build()?;
        let address = format!("http://{}:{port}", Ipv4Addr::LOCALHOST);
        let llama = Self { process: Mutex::new(process), _group: group, client, address, key };

        let ready = timeout(TIMEOUT, llama.ready()).await;
        if let Err(exit) = ready.with_context(|| format!("{program} did not become ready"))? {
            bail!("{program} ended with {exit}: {}", end_of(&mut stderr)?);
        }
        Ok(llama)
    }

    pub fn is_running(&self) -> bool {
        self.exit().is_none()
    }

    pub async fn embed(&self, mut text: &str) -> Result<Vec<f32>> {
        loop {
            let request = self.client.post(format!("{}/v1/embeddings", self.address));
            let body = json!({ "input": [text], "encoding_format": "float" });
            let response = request.bearer_auth(&self.key).json(&body).send().await?;
            let status = response.status();
            if status.is_success() {
                let Reply { data: [datum] } = response.json().await?;
                return Ok(datum.embedding);
            }
            // The server refuses a long text, where a tokenizer would cut it.
            let reason = one_line(&response.text().await?);
            text = &text[..text.floor_char_boundary(text.len() * 2 / 3)];
            if text.is_empty() || !["too large", "exceed"].iter().any(|it| reason.contains(it)) {
                bail!("llama-server answered {status}: {}", cut_end(&reason, QUOTED_BYTES));
            }
        }
    }

    async fn ready(&self) -> Result<(), ExitStatus> {
        loop {
            let health = self.client.get(format!("{}/health", self.address)).send().await;
            match self.exit() {
                Some(exit) => return Err(exit),
                None if health.is_ok_and(|reply| reply.status().is_success()) => return Ok(()),
                None => sleep(POLL).await,
            }
        }
    }

    fn exit(&self) -> Option<ExitStatus> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner).try_wait().ok().flatten()
    }
}

/// The arguments are knowbrew's. The rest goes by variables, which no release refuses.
fn command(weights: &Path, server: &LlamaServer, max_tokens: usize, port: u16) -> Command {
    let mut command = Command::new(&server.program);
    command.arg("--model").arg(weights);
    command.args(["--embedding", "--pooling", &server.pooling]);
    command.args(["--host", &Ipv4Addr::LOCALHOST.to_string(), "--port", &port.to_string()]);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    // Left alone, it takes memory for the model's whole context, several times over.
    for size in ["LLAMA_ARG_CTX_SIZE", "LLAMA_ARG_BATCH", "LLAMA_ARG_UBATCH"] {
        command.env(size, max_tokens.to_string());
    }
    command.env("LLAMA_ARG_N_PARALLEL", "1").env("LLAMA_ARG_CACHE_RAM", "0");
    // Warnings and errors only: the rest would grow with every request.
    command.env("LLAMA_LOG_VERBOSITY", "2");
    // Its libraries lie beside it.
    let folder = server.program.parent().unwrap_or(Path::new("/"));
    command.current_dir(folder).env("DYLD_LIBRARY_PATH", folder);
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn end_of(log: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    Ok(one_line(&String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(QUOTED_BYTES)..])))
}
