//! Runs a program so that nothing it starts outlives the call.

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

/// Feeds `input` to the program and collects what it prints.
///
/// Dropping the future kills the program's whole process group, and tokio then reaps it.
pub async fn run(
    mut command: Command,
    input: &[u8],
    on_start: impl FnOnce(Pid) -> io::Result<()>,
) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).map(Group);
    if let Some(Group(leader)) = &group {
        on_start(*leader)?;
    }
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
        // A straggler would hold the pipes open.
        drop(group);
        status
    };
    let ((), status, stdout, stderr) = tokio::try_join!(feed, exit, drain(stdout), drain(stderr))?;
    Ok(Output { status, stdout, stderr })
}

/// A program that ends, with all that it started, once this is dropped or the daemon is killed.
pub struct Tethered {
    pub child: Child,
    _group: Group,
    _warden: Child,
}

impl Tethered {
    /// For a program that changes the user's files, which must not go on until the next start.
    pub fn spawn(
        mut command: Command,
        on_start: impl FnOnce(Pid) -> io::Result<()>,
    ) -> io::Result<Self> {
        // The warden leads the group. Its input closes when the daemon dies, however that happens.
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", "read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        let warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let leader = warden.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let group = Group(leader.ok_or(io::ErrorKind::NotFound)?);
        on_start(group.0)?;
        let child = command.process_group(group.0.as_raw_nonzero().get()).spawn()?;
        Ok(Self { child, _group: group, _warden: warden })
    }
}

/// A process group that is killed when this is dropped.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        // This fails only if the group is already gone.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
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
        run(command, input, |_| Ok(())).await.unwrap()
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
