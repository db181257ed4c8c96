//! Runs a program so that nothing it starts outlives the call.

use std::{
    io,
    process::{Output, Stdio},
};

use rustix::process::Pid;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::tether::Group;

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
    let group = Group::led_by(&child)?;
    on_start(group.leader())?;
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
