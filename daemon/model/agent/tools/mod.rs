//! The tools of our own loop. A refusal goes back to the model, and the work goes on.

mod looking;
mod writing;

use std::{io, path::PathBuf, sync::Arc};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::writing::Pen;
use super::{
    Event, Fence, Host, Step,
    dialect::{Tool, ToolCall},
};

/// What a tool answers, or why it did nothing.
type Outcome = Result<String, String>;

pub fn offered(may_write: bool) -> Vec<Tool> {
    let tool = |name, description, required: &[&str], optional: Value| {
        let mut properties: Map<_, _> =
            required.iter().map(|&name| (name.to_owned(), json!({ "type": "string" }))).collect();
        properties.extend(optional.as_object().cloned().unwrap_or_default());
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Tool { name, description, schema }
    };
    let mut tools = vec![
        tool(
            "read",
            "Reads a text file, from line `offset` on, or lists a folder. \
             Paths are relative to the repository.",
            &["file_path"],
            json!({ "offset": { "type": "integer" } }),
        ),
        tool(
            "glob",
            "Lists the files that match a pattern, as `src/**/*.rs`.",
            &["pattern"],
            Value::Null,
        ),
        tool(
            "grep",
            "Finds the lines that match a regular expression, in all files or those under `path`.",
            &["pattern"],
            json!({ "path": { "type": "string" } }),
        ),
        tool(
            "wiki_search",
            "Lists the wiki's pages that hold all the words.",
            &["query"],
            Value::Null,
        ),
    ];
    if may_write {
        tools.extend([
            tool(
                "write",
                "Creates or replaces a file in the wiki.",
                &["file_path", "content"],
                Value::Null,
            ),
            tool(
                "edit",
                "Replaces text that occurs exactly once in a file of the wiki.",
                &["file_path", "old_string", "new_string"],
                Value::Null,
            ),
        ]);
    }
    tools
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Use {
    Read {
        #[serde(alias = "path")]
        file_path: PathBuf,
        offset: Option<usize>,
    },
    Glob {
        pattern: String,
    },
    Grep {
        pattern: String,
        path: Option<PathBuf>,
    },
    WikiSearch {
        query: String,
    },
    Write {
        #[serde(alias = "path")]
        file_path: PathBuf,
        content: String,
    },
    Edit {
        #[serde(alias = "path")]
        file_path: PathBuf,
        old_string: String,
        new_string: String,
    },
}

pub struct Workbench {
    fence: Arc<Fence>,
    pen: Pen,
}

impl Workbench {
    pub fn new(fence: &Arc<Fence>, may_write: bool) -> Self {
        Self { fence: Arc::clone(fence), pen: Pen::new(Arc::clone(fence), may_write) }
    }

    /// Fails only if the host does.
    pub async fn carry_out(
        &mut self,
        call: &ToolCall,
        host: &mut impl Host,
    ) -> io::Result<Outcome> {
        let asked = json!({ "name": call.name.to_lowercase(), "arguments": call.arguments });
        let asked: Use = match serde_json::from_value(asked) {
            Ok(asked) => asked,
            Err(error) => return Ok(Err(format!("that call fits no tool: {error}."))),
        };
        host.observe(Event::Step(asked.step()))?;
        Ok(match asked {
            Use::Read { file_path, offset } => {
                self.pen.note_reading(&file_path);
                self.look(move |fence| looking::read(fence, &file_path, offset)).await?
            }
            Use::Glob { pattern } => self.look(move |fence| looking::glob(fence, &pattern)).await?,
            Use::Grep { pattern, path } => {
                self.look(move |fence| looking::grep(fence, &pattern, &path.unwrap_or_default()))
                    .await?
            }
            Use::WikiSearch { query } => host.search(&query).await,
            // These stay on this thread, so that none is under way once the work is dropped.
            Use::Write { file_path, content } => self.pen.write(&file_path, content, host)?,
            Use::Edit { file_path, old_string, new_string } => {
                self.pen.edit(&file_path, &old_string, &new_string, host)?
            }
        })
    }

    async fn look(
        &self,
        tool: impl FnOnce(&Fence) -> Outcome + Send + 'static,
    ) -> io::Result<Outcome> {
        let fence = Arc::clone(&self.fence);
        Ok(tokio::task::spawn_blocking(move || tool(&fence)).await?)
    }
}

impl Use {
    fn step(&self) -> Step {
        match self {
            Self::Read { file_path, .. } => Step::Read(file_path.clone()),
            Self::Glob { pattern } => Step::Glob(pattern.clone()),
            Self::Grep { pattern, .. } => Step::Grep(pattern.clone()),
            Self::WikiSearch { query } => Step::Search(query.clone()),
            Self::Write { file_path, .. } => Step::Write(file_path.clone()),
            Self::Edit { file_path, .. } => Step::Edit(file_path.clone()),
        }
    }
}
