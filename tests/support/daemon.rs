//! Reaches a home's daemon by other ways than a command: its process, socket, hooks and databases.

use std::path::PathBuf;

use rustix::process::Pid;
use serde_json::Value;
use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};
use stillroom::places::SOCKET_NAME;
use tokio::runtime::{self, Runtime};
use tonic::transport::{Channel, Endpoint};

use super::{Home, wait_for};

impl Home {
    /// Starts the daemon if need be, and returns its pid.
    #[track_caller]
    pub fn daemon(&self) -> Pid {
        pid(&self.json(&["daemon", "start"]))
    }

    pub fn socket(&self) -> PathBuf {
        self.state().join(SOCKET_NAME)
    }

    /// The daemon must be running.
    pub async fn channel(&self) -> Channel {
        let endpoint = Endpoint::from_shared(format!("unix:{}", self.socket().display()));
        endpoint.unwrap().connect().await.unwrap()
    }

    /// What a hook prints. On a busy machine it may miss its deadline, so this asks until it answers.
    #[track_caller]
    pub fn hook_answer(&self, args: &[&str], input: &str) -> String {
        let mut output = String::new();
        wait_for("the hook to answer", || {
            output = self.stillroom(args).stdin(input).succeeds();
            !output.is_empty()
        });
        output
    }

    /// Runs SQL on a database in the state folder, and returns the numbers that it selects.
    pub fn sql(&self, database: &str, statements: &'static str) -> Vec<u32> {
        let file = SqliteConnectOptions::new().filename(self.state().join(database));
        runtime().block_on(async {
            let mut db = file.connect().await.unwrap();
            let numbers = sqlx::query_scalar(statements).fetch_all(&mut db).await.unwrap();
            db.close().await.unwrap();
            numbers
        })
    }
}

/// The `pid` in a command's reply.
#[track_caller]
pub fn pid(reply: &Value) -> Pid {
    Pid::from_raw(reply["pid"].as_i64().unwrap().try_into().unwrap()).unwrap()
}

pub fn runtime() -> Runtime {
    runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
