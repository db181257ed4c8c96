//! Runs a program so that neither it nor anything that it starts outlives its use, or the daemon.

use std::{
    io,
    process::{Output, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};

const MAX_OUTPUT_BYTES: u64 = 8 << 20;

/// A process group that is killed when this is dropped, or when the daemon dies.
pub struct ProcessGroup {
    pub id: Pid,
    /// A shell that leads the group, and kills it when its input closes. That happens however the
    /// daemon ends, on SIGKILL too.
    _guard: Child,
}

impl ProcessGroup {
    /// Starts a program in a new group.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        let guard =
            guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let group = Self { id: id.ok_or(io::ErrorKind::NotFound)?, _guard: guard };
        let child = command.process_group(group.id.as_raw_nonzero().get()).spawn()?;
        Ok((group, child))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // This fails only if the group is already gone.
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

/// Feeds `input` to a program and collects what it prints. Dropping the future kills its group.
pub async fn run(mut command: Command, input: &[u8]) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = ProcessGroup::spawn(command)?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three streams are piped");
    };

    let feed = async move {
        match stdin.write_all(input).await {
            // A program that quits without reading says why in its output.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    };
    let exit = async {
        let status = child.wait().await;
        // A process that it left running would hold the pipes open.
        drop(group);
        status
    };
    let ((), status, stdout, stderr) = tokio::try_join!(feed, exit, drain(stdout), drain(stderr))?;
    Ok(Output { status, stdout, stderr })
}

/// Keeps the start of a stream and discards the rest, so that the writer never blocks.
async fn drain(mut stream: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let mut kept = Vec::new();
    (&mut stream).take(MAX_OUTPUT_BYTES).read_to_end(&mut kept).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn shell(script: &str, input: &[u8]) -> Output {
        let mut command = Command::new("/bin/sh");
        command.env_clear().env("PATH", "/usr/bin:/bin").args(["-c", script]);
        run(command, input).await.unwrap()
    }

    #[tokio::test]
    async fn input_and_output_larger_than_a_pipe_do_not_deadlock() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(shell("cat", &input).await.stdout, input);
        assert_eq!(shell("echo no >&2; exit 3", &input).await.status.code(), Some(3));
    }

    #[tokio::test]
    async fn a_background_process_does_not_hold_up_the_call() {
        assert_eq!(shell("tail -f /dev/null & echo done", b"").await.stdout, b"done\n");
    }
}
