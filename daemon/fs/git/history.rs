//! What only `git` itself can say: when paths were last committed, and which have changed since.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    ops::ControlFlow,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use stillroom::time::Time;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
    time::timeout,
};

const DEADLINE: Duration = Duration::from_secs(20);
/// A daemon that a git hook started has these, and they would point git at that repository.
const INHERITED: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
/// Starts a commit's line in the log. No path from git starts so.
const MARK: &str = "/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastCommit {
    pub time: Time,
    /// Where it is in the log, which has the newest first.
    place: usize,
}

impl LastCommit {
    /// Times cannot say: commits share seconds, and a rebase keeps old times.
    pub fn is_after(&self, other: &Self) -> bool {
        self.place < other.place
    }
}

/// How much of the history to read.
pub enum Depth {
    /// All, with each commit before its parents.
    Whole,
    /// Until each of these files has been met. Recent files then cost little in a long history.
    Until(HashSet<PathBuf>),
}

/// The last commit to each file at or under some paths, and to each folder above those files.
/// All paths are from `top`, and those that leave it are ignored.
pub async fn last_commits(
    top: &Path,
    paths: &[PathBuf],
    depth: Depth,
) -> Result<HashMap<PathBuf, LastCommit>> {
    let is_plain = |path: &&PathBuf| {
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && !path.as_os_str().as_bytes().iter().any(u8::is_ascii_control)
    };
    let mut input = b"--\n".to_vec();
    for path in paths.iter().filter(is_plain) {
        input.extend(path.as_os_str().as_bytes().iter().chain(b"\n"));
    }
    let format = format!("--format={MARK}%at %ct");
    // With `--ignore-missing`, a repository without commits has an empty log.
    let mut arguments = vec!["log", "--ignore-missing", "HEAD", "--no-show-signature", &format];
    arguments.extend(["--name-only", "--no-renames", "--root", "-z"]);
    // To sort, git walks the whole history before it prints anything.
    arguments.extend(matches!(depth, Depth::Whole).then_some("--date-order"));
    arguments.push("--stdin");
    let mut log = Log { depth, last: HashMap::new(), current: None };
    run(top, &arguments, &input, |item| log.read(item)).await?;
    Ok(log.last)
}

/// The hash of the commit with which the checked-out history began, if there is any.
pub async fn first_commit(top: &Path) -> Result<Option<String>> {
    let arguments = ["log", "--ignore-missing", "HEAD", "--first-parent", "--max-parents=0"];
    let mut hash = None;
    let read = |item: &[u8]| {
        hash = Some(String::from_utf8_lossy(item).into_owned());
        ControlFlow::Break(())
    };
    run(top, &[&arguments[..], &["--no-show-signature", "--format=%H", "-z"]].concat(), &[], read)
        .await?;
    Ok(hash)
}

/// The files under a folder that differ from their last commit, or have none.
pub async fn uncommitted(top: &Path, folder: &Path) -> Result<HashSet<PathBuf>> {
    let folder = folder.to_string_lossy();
    let status =
        ["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored", "--", &folder];
    let mut paths = HashSet::new();
    let read = |line: &[u8]| {
        paths.extend(line.get("XY ".len()..).map(|path| PathBuf::from(OsStr::from_bytes(path))));
        ControlFlow::Continue(())
    };
    run(top, &status, &[], read).await?;
    Ok(paths)
}

/// What has been read of a log, in which each commit is followed by its files.
struct Log {
    depth: Depth,
    last: HashMap<PathBuf, LastCommit>,
    current: Option<LastCommit>,
}

impl Log {
    fn read(&mut self, item: &[u8]) -> ControlFlow<()> {
        let item = item.strip_prefix(b"\n").unwrap_or(item);
        if let Some(times) = item.strip_prefix(MARK.as_bytes()) {
            // A rebase moves the committer's time, but changes no file.
            let times = String::from_utf8_lossy(times);
            let earlier = times.split(' ').filter_map(|seconds| seconds.parse().ok()).min();
            let time = earlier.and_then(|seconds| Time::from_timestamp(seconds, 0));
            let place = self.current.map_or(0, |commit| commit.place + 1);
            self.current = Some(LastCommit { time: time.unwrap_or_default(), place });
        } else if let Some(commit) = self.current {
            let file = Path::new(OsStr::from_bytes(item));
            for path in file.ancestors() {
                self.last.entry(path.to_owned()).or_insert(commit);
            }
            if let Depth::Until(awaited) = &mut self.depth {
                awaited.remove(file);
                if awaited.is_empty() {
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// Hands over each of the items of git's output, which end in NUL, until `read` has had enough.
async fn run(
    top: &Path,
    arguments: &[&str],
    input: &[u8],
    read: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<()> {
    run_split(top, arguments, input, 0, read).await
}

/// The same for items that end in another byte.
pub(super) async fn run_split(
    top: &Path,
    arguments: &[&str],
    input: &[u8],
    separator: u8,
    mut read: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<()> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs"]);
    command.args([
        "-c",
        "core.fsmonitor=false",
        "-c",
        "log.follow=false",
        "-c",
        "core.quotePath=false",
    ]);
    command.args(arguments).current_dir(top).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in INHERITED {
        command.env_remove(name);
    }
    let mut child = command.spawn().context("cannot run git. Put it on the daemon's PATH")?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let finished = async {
        // If git ends early, its own message says more than the broken pipe.
        let _ = stdin.write_all(input).await;
        drop(stdin);
        let mut items = BufReader::new(stdout).split(separator);
        while let Some(item) = items.next_segment().await? {
            if read(&item).is_break() {
                return Ok(child.kill().await?);
            }
        }
        let output = child.wait_with_output().await?;
        ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    };
    timeout(DEADLINE, finished).await.context("git took too long")?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_the_last_commit_of_anything_in_it() {
        let depth = Depth::Until(["src/b.rs".into()].into());
        let mut log = Log { depth, last: HashMap::new(), current: None };
        let items = ["/30 50", "\nsrc/a.rs", "/40 40", "\nsrc/a.rs", "src/b.rs", "src/c.rs"];
        assert_eq!(items.iter().position(|item| log.read(item.as_bytes()).is_break()), Some(4));
        let of = |path: &str| log.last[Path::new(path)];
        assert_eq!((of("src/").time.timestamp(), of("src/b.rs").time.timestamp()), (30, 40));
        assert!(of("src/a.rs").is_after(&of("src/b.rs")));
    }
}
