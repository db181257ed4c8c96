//! Synthetic logs and vaults. They are kept in `$STILLROOM_BENCH_CACHE`, if that is set.

use std::{
    env,
    fs::{self, File},
    io::{BufWriter, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::Result;
use chrono::{DateTime, TimeDelta};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stillroom::agents::Agent;

use crate::installation::{Installation, generate};

/// What `tests/tools/corpus.py` needs for a gigabyte.
pub const TURNS_PER_GIGABYTE: u32 = 9_000;

impl Installation {
    /// Gives this home the logs that `corpus.py` writes with these options, and returns its summary.
    pub fn with_logs(&self, options: &[&str]) -> Result<Value> {
        let name = format!("logs{}", options.concat().replace("--", "-"));
        let (folder, summary) = self.cached(&name, |folder| generate(folder, options))?;
        self.with_logs_of(&folder).map(|_| summary)
    }

    /// Gives this home a vault with five feedstocks to each claim, and returns its folder.
    pub fn with_vault(&self, claims: u64) -> Result<PathBuf> {
        let write = |folder: &Path| write_vault(folder, claims).map(|()| Value::Null);
        let (folder, _) = self.cached(&format!("vault-{claims}"), write)?;
        let data = self.home().join(".local/share/stillroom");
        fs::create_dir_all(&data)?;
        symlink(&folder, data.join("vault"))?;
        Ok(folder)
    }

    /// The same, for a group that changes the vault.
    pub fn with_own_vault(&self, claims: u64) -> Result<()> {
        write_vault(&self.home().join(".local/share/stillroom/vault"), claims)
    }

    /// Gives this home the agents' folders of another, which are only read.
    pub fn with_logs_of(&self, home: &Path) -> Result<Vec<PathBuf>> {
        let folders = Agent::ALL.map(Agent::traits).into_iter().flat_map(|agent| {
            agent.log_folders.iter().map(|folder| Path::new(agent.default_home).join(folder))
        });
        let folders = folders.filter(|folder| home.join(folder).exists());
        let link = |folder: PathBuf| {
            let link = self.home().join(&folder);
            fs::create_dir_all(link.with_file_name(""))?;
            symlink(home.join(folder), &link)?;
            Ok(link)
        };
        folders.map(link).collect()
    }

    fn cached(
        &self,
        name: &str,
        write: impl FnOnce(&Path) -> Result<Value>,
    ) -> Result<(PathBuf, Value)> {
        let cache = env::var_os("STILLROOM_BENCH_CACHE");
        let folder =
            std::path::absolute(cache.map_or(self.home().join("corpora"), Into::into))?.join(name);
        let summary = folder.with_extension("json");
        if !summary.exists() {
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::write(&summary, write(&folder)?.to_string())?;
            // Writing the corpus back to disk would otherwise be timed as well.
            rustix::fs::sync();
        }
        Ok((folder, serde_json::from_slice(&fs::read(summary)?)?))
    }
}

/// One Claude Code session that grows turn by turn. Turn N has the word `markerNx`.
pub struct Session {
    file: BufWriter<File>,
    pub turns: u32,
}

impl Session {
    /// The tool output of a usual turn.
    const OUTPUT_BYTES: usize = 110_000;

    pub fn new(installation: &Installation) -> Result<Self> {
        let folder = installation.home().join(".claude/projects/repo");
        fs::create_dir_all(&folder)?;
        Ok(Self { file: BufWriter::new(File::create(folder.join("session.jsonl"))?), turns: 0 })
    }

    pub fn grow_by(&mut self, megabytes: usize) -> Result<()> {
        let output = json!("let word = \"x\";\n".repeat(Self::OUTPUT_BYTES / 19));
        let content = format!(r#"[{{"type":"tool_result","content":{output}}}]"#);
        let result = format!("{{\"type\":\"user\",\"message\":{{\"content\":{content}}}}}\n");
        (0..megabytes * 1_000_000 / result.len()).try_for_each(|_| self.turn(&result).map(drop))
    }

    /// Appends a turn, and returns once a search finds it.
    pub fn turn_until_found(&mut self, installation: &Installation) -> Result<()> {
        let word = self.turn("")?;
        while installation.json(&["feedstock", &word])?["total"] == 0 {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Appends a finished turn with some records in it, and returns its word.
    pub fn turn(&mut self, records: &str) -> Result<String> {
        self.turns += 1;
        let (word, at) = (
            format!("marker{}x", self.turns),
            DateTime::UNIX_EPOCH + TimeDelta::days(20_000) + TimeDelta::minutes(self.turns.into()),
        );
        let asked = json!({"type": "user", "uuid": scattered(self.turns.into()), "timestamp": at, "message": {"content": word}});
        let answered = json!({"type": "assistant", "message": {"content": "Done.", "stop_reason": "end_turn"}});
        write!(self.file, "{asked}\n{records}{answered}\n")?;
        self.file.flush()?;
        Ok(word)
    }
}

fn write_vault(vault: &Path, claims: u64) -> Result<()> {
    const AT: &str = "2026-03-05T09:12:03.52Z";
    let write = |folder: &str, id: &str, rest: String| {
        fs::create_dir_all(vault.join(folder))?;
        fs::write(vault.join(format!("{folder}/{id}.md")), format!("---\nid: {id}\n{rest}"))
    };
    fs::create_dir_all(vault.join("masters/subjects"))?;
    for subject in 0..20 {
        let master = format!(
            "---\naliases: [/home/dev/work/project{subject}]\ndocuments: [\"[[decisions]]\"]\n---\n"
        );
        fs::write(vault.join(format!("masters/subjects/project{subject}.md")), master)?;
    }
    fs::create_dir_all(vault.join("masters/templates"))?;
    fs::write(
        vault.join("masters/templates/decisions.md"),
        include_str!("../../prompts/masters/templates/decisions.md"),
    )?;
    for number in 0..claims * 5 {
        let (id, month, subject) = (scattered(number), number % 12 + 1, number / 5 % 20);
        let feedstock = format!(
            "schema: 8\nturn_id: {id}\nsession:\n  id: s{}\ntimestamp: 2026-{month:02}-05T09:12:03Z\n\
             agent: claude\ncwd: /home/dev/work/project{subject}\nbranch: main\ntypes:\n  - \"[[decision]]\"\n\
             summary: {}\ndrafted_at: {AT}\nextracted_at: {AT}\n---\n",
            scattered(number / 10),
            sentence(number),
        );
        write(&format!("feedstocks/claude/2026/{month:02}"), &format!("fs-{id}"), feedstock)?;
        if number % 5 == 0 {
            let claim = format!(
                "created: {AT}\nupdated: {AT}\nestablished_by: \"[[fs-{id}]]\"\ntype: \"[[decision]]\"\n\
                 subject: \"[[project{subject}]]\"\nfeedstocks:\n  - \"[[fs-{id}]]\"\napproved: true\n\
                 organized_at: {AT}\n---\n\n## Claim\n\n{}\n\n## Rationale\n\n{}\n",
                sentence(number + 1),
                sentence(number + 2),
            );
            write("knowledge", &format!("kn-{id}"), claim)?;
        }
    }
    Ok(())
}

/// An id that falls anywhere in an index, as real ones do.
fn scattered(number: u64) -> String {
    format!("a{}", &hex::encode(Sha256::digest(number.to_le_bytes()))[1..32])
}

/// Sixteen words, from the very common to the rare.
fn sentence(seed: u64) -> String {
    let word =
        |place: u64| format!("word{}", (seed * 7_919 + place) % (2_u64 << place).min(30_011));
    (0..16).map(word).collect::<Vec<_>>().join(" ")
}
