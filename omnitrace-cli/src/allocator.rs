//! A setting of the C library's allocator.

#![allow(unsafe_code)]

/// The work on each rank takes and frees the same megabytes. Getting them from the kernel anew costs a tenth of the time.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for limit in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: the call takes only numbers.
        unsafe { libc::mallopt(limit, 32 << 20) };
    }
}
