//! Keeps a child process, and all that it starts, from outliving its purpose or the daemon.

use std::{io, process::Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// A program that ends, with all that it started, once this is dropped or the daemon is killed.
pub struct Tethered {
    pub child: Child,
    pub group: Group,
    _warden: Child,
}

impl Tethered {
    /// `on_start` is given the group's leader before the program runs.
    pub fn spawn(
        mut command: Command,
        on_start: impl FnOnce(Pid) -> io::Result<()>,
    ) -> io::Result<Self> {
        // The warden leads the group. Its input closes when the daemon dies, however that happens.
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", "read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        let warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = Group::led_by(&warden)?;
        on_start(group.leader())?;
        let child = command.process_group(group.leader().as_raw_nonzero().get()).spawn()?;
        Ok(Self { child, group, _warden: warden })
    }
}

/// A process group that is killed when this is dropped.
pub struct Group(Pid);

impl Group {
    /// For a child that was started in a group of its own, and has not been waited for.
    pub fn led_by(child: &Child) -> io::Result<Self> {
        let leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        leader.map(Self).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub fn leader(&self) -> Pid {
        self.0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // This fails only if the group is already gone.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}
