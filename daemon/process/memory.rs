//! Gives memory back to the system once a burst of work is over.
//!
//! glibc's allocator keeps what was freed, so a daemon would stay as large as its first sync made
//! it. mimalloc and jemalloc are no faster here, and keep more.

use std::time::Duration;

use tokio::sync::Notify;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
use self::glibc::trim;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use self::glibc::tune;
use crate::redact;

/// The threads of a burst end together, and free their own caches last of all.
const THREADS_GONE: Duration = Duration::from_millis(300);

static THREAD_ENDED: Notify = Notify::const_new();

pub fn note_thread_end() {
    THREAD_ENDED.notify_one();
}

/// Never returns.
pub async fn give_back_after_bursts() {
    loop {
        THREAD_ENDED.notified().await;
        tokio::time::sleep(THREADS_GONE).await;
        redact::drop_caches();
        trim();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::{env, ffi::c_int, io, os::unix::process::CommandExt, process::Command};

    use itertools::Itertools;

    const VARIABLE: &str = "GLIBC_TUNABLES";
    const DONE: &str = "STILLROOM_ALLOCATOR_TUNED";
    const TUNABLES: [&str; 4] = [
        // Each thread would keep hundreds of small blocks, and each block a whole page.
        "glibc.malloc.tcache_count=0",
        "glibc.malloc.mxfast=0",
        // Left alone, these two grow with the largest block ever freed, and each thread's heap then
        // keeps up to 64 MB where trimming does not reach.
        "glibc.malloc.mmap_threshold=1048576",
        "glibc.malloc.trim_threshold=131072",
    ];

    // SAFETY: the signature is that of <malloc.h>. It takes any value, touches only the allocator's
    // own state, and locks it.
    #[expect(unsafe_code, reason = "std has no way to trim the heap")]
    unsafe extern "C" {
        safe fn malloc_trim(kept: usize) -> c_int;
    }

    /// The allocator reads its settings before `main`, so this starts the program again with them,
    /// as the same process. Call it first of all.
    pub fn tune() -> io::Result<()> {
        // Under a wrapper the program may be the dynamic loader.
        let program = env::current_exe().ok().filter(|it| it.ends_with(env!("CARGO_BIN_NAME")));
        let (Some(program), None) = (program, env::var_os(DONE)) else { return Ok(()) };
        // The user's own come last, and so they stand.
        let tunables = TUNABLES.map(String::from).into_iter().chain(env::var(VARIABLE)).join(":");
        let mut again = Command::new(program);
        Err(again.args(env::args_os().skip(1)).env(VARIABLE, tunables).env(DONE, "1").exec())
    }

    pub fn trim() {
        malloc_trim(0);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn trim() {}
