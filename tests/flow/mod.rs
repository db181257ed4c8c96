//! Recall in the flow of a session: on a prompt, on a file, and through MCP.

mod contexts;
mod continuity;
mod dialects;
mod files;
mod mcp;
mod privacy;
mod prompts;
mod watching;

use std::path::PathBuf;

use serde_json::{Value, json};
use stillroom::v1::{
    InjectRequest, InjectResponse,
    flow_client::FlowClient,
    inject_request::{Files, Moment, Start},
};

use crate::support::{Home, runtime, wait_for};

const CENTS: &str = "Amounts are stored as integer cents.";
const ON_CENTS: &str = "Should amounts be integer cents?";

/// A repository with a subject, and a running daemon.
struct Shop {
    home: Home,
    folder: PathBuf,
}

impl Shop {
    fn new(has_document: bool) -> Self {
        let home = Home::new();
        let folder = home.repository("shop", None);
        home.copy_sample(
            "knowbrew-vault/masters/templates",
            home.vault().join("masters/templates"),
        );
        let documents = if has_document { "documents: [\"[[decisions]]\"]\n" } else { "" };
        let subject = format!("---\naliases: [{folder:?}]\n{documents}---\n");
        home.write(home.vault().join("masters/subjects/shop.md"), subject);
        home.json(&["sync"]);
        Self { home, folder }
    }

    /// Writes the approved claim `kn-NAME`, as a person or a sync tool would.
    fn approve(&self, name: &str, body: &str) -> PathBuf {
        self.write_claim(name, "subject: \"[[shop]]\"\napproved: true", body)
    }

    fn write_claim(&self, name: &str, keys: &str, body: &str) -> PathBuf {
        let made = (chrono::Utc::now() - chrono::TimeDelta::days(3)).to_rfc3339();
        let note = format!(
            "---\nid: kn-{name}\ncreated: {made}\norganized_at: {made}\ntype: \"[[decision]]\"\n\
             feedstocks: [\"[[fs-0]]\"]\n{keys}\n---\n\n## Claim\n\n{body}\n"
        );
        self.home.write(self.home.vault().join(format!("knowledge/kn-{name}.md")), note)
    }

    /// Asks what a hook asks, but with no deadline, so that silence is never a busy machine's.
    fn inject(&self, session: &str, moment: Moment) -> InjectResponse {
        let (session, subagent) = session.split_once('/').unwrap_or((session, ""));
        let request = InjectRequest {
            session: session.into(),
            subagent: subagent.into(),
            cwd: self.folder.display().to_string(),
            moment: Some(moment),
            log: String::new(),
        };
        runtime().block_on(async {
            FlowClient::new(self.home.channel().await).inject(request).await.unwrap().into_inner()
        })
    }

    fn start(&self, session: &str, source: &str) -> InjectResponse {
        let start = Start { source: source.into(), takes_notice: true, ..Start::default() };
        self.inject(session, Moment::Start(start))
    }

    fn prompt(&self, session: &str, prompt: &str) -> String {
        self.inject(session, Moment::Prompt(prompt.into())).context
    }

    fn read(&self, session: &str, file: &str) -> String {
        let paths = vec![self.folder.join(file).display().to_string()];
        self.inject(session, Moment::Files(Files { paths })).context
    }

    /// Runs the real hook, for a new session each time until one meets its deadline.
    #[track_caller]
    fn hook(&self, mut event: Value) -> Value {
        let mut output = String::new();
        wait_for("the hook to answer", || {
            event["session_id"] = json!(uuid::Uuid::new_v4().to_string());
            event["cwd"] = json!(self.folder);
            output = self.home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();
            !output.is_empty()
        });
        serde_json::from_str(&output).unwrap()
    }
}

/// The names of the claims in an injection.
fn named(context: &str) -> Vec<&str> {
    context.split("[kn-").skip(1).filter_map(|rest| rest.split(',').next()).collect()
}
