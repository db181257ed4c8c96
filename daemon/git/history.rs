//! What only `git` itself can say: when paths were last committed, and which have changed since.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use stillroom::time::Time;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

const DEADLINE: Duration = Duration::from_secs(20);
/// A daemon that a git hook started has these, and they would point git at that repository.
const INHERITED: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
/// Starts a commit's line in the log. No path from git starts so.
const MARK: &str = "/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commit {
    pub time: Time,
    /// Where it is in the log, which has the newest first.
    place: usize,
}

impl Commit {
    /// Times cannot say: commits share seconds, and a rebase keeps old times.
    pub fn is_after(&self, other: &Self) -> bool {
        self.place < other.place
    }
}

/// The last commit to each file at or under some paths, and to each folder above those files.
/// All paths are from `top`, and those that leave it are ignored.
pub async fn last_commits(top: &Path, paths: &[PathBuf]) -> Result<HashMap<PathBuf, Commit>> {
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
    let log = ["log", "--ignore-missing", "HEAD", "--date-order", "--no-show-signature", &format];
    let files = ["--name-only", "--no-renames", "--root", "-z", "--stdin"];
    Ok(read_log(&run(top, &[&log[..], &files].concat(), &input).await?))
}

/// The files under a folder that differ from their last commit, or have none.
pub async fn uncommitted(top: &Path, folder: &Path) -> Result<HashSet<PathBuf>> {
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"];
    let folder = folder.to_string_lossy();
    let output = run(top, &[&status[..], &[&*folder]].concat(), &[]).await?;
    let paths = output.split(|&byte| byte == 0).filter_map(|line| line.get("XY ".len()..));
    Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
}

fn read_log(log: &[u8]) -> HashMap<PathBuf, Commit> {
    let (mut last, mut commit) = (HashMap::new(), None);
    for (place, item) in log.split(|&byte| byte == 0).enumerate() {
        let item = item.strip_prefix(b"\n").unwrap_or(item);
        if let Some(times) = item.strip_prefix(MARK.as_bytes()) {
            let times = String::from_utf8_lossy(times);
            let earlier = times.split(' ').filter_map(|seconds| seconds.parse().ok()).min();
            let time = earlier.and_then(|seconds| Time::from_timestamp(seconds, 0));
            commit = time.map(|time| Commit { time, place });
        } else if let Some(commit) = commit {
            for path in Path::new(OsStr::from_bytes(item)).ancestors() {
                if last.contains_key(path) {
                    break;
                }
                last.insert(path.to_owned(), commit);
            }
        }
    }
    last
}

async fn run(top: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs"]);
    command.args(["-c", "core.fsmonitor=false", "-c", "log.follow=false"]);
    command.args(arguments).current_dir(top).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in INHERITED {
        command.env_remove(name);
    }
    let mut child = command.spawn().context("cannot run git. Put it on the daemon's PATH")?;
    let mut stdin = child.stdin.take().context("git has no stdin")?;
    let finished = async {
        // If git ends early, its own message says more than the broken pipe.
        let _ = stdin.write_all(input).await;
        drop(stdin);
        child.wait_with_output().await
    };
    let output = timeout(DEADLINE, finished).await.context("git took too long")??;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_the_last_commit_of_anything_in_it() {
        let last = read_log(b"/30 50\0\nsrc/a.rs\0/40 40\0\nsrc/a.rs\0src/b.rs\0");
        let of = |path: &str| last[Path::new(path)];
        assert_eq!((of("src/").time.timestamp(), of("src/b.rs").time.timestamp()), (30, 40));
        assert!(of("src/a.rs").is_after(&of("src/b.rs")));
    }
}
