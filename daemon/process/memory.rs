//! Gives memory back to the system once a burst of work is over.
//!
//! glibc's allocator keeps what was freed, so a daemon would stay as large as its first sync made
//! it. Other allocators give memory back unasked, and need none of this.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    // From <malloc.h>.
    pub const M_MXFAST: c_int = 1;
    pub const M_TRIM_THRESHOLD: c_int = -1;
    pub const M_MMAP_THRESHOLD: c_int = -3;

    // SAFETY: the signatures are those of <malloc.h>. Both functions take any value, touch only
    // the allocator's own state, and lock it.
    #[expect(unsafe_code, reason = "std has no way to tune the allocator")]
    unsafe extern "C" {
        pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(kept: usize) -> c_int;
    }
}

/// Call this before any thread is started.
pub fn limit_reserves() {
    // Left alone, both grow with the largest block ever freed, and each thread's heap then keeps
    // up to 64 MB where trimming does not reach.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in [
        (glibc::M_MXFAST, 0),
        (glibc::M_MMAP_THRESHOLD, 1 << 20),
        (glibc::M_TRIM_THRESHOLD, 128 << 10),
    ] {
        glibc::mallopt(parameter, bytes);
    }
}

pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}
