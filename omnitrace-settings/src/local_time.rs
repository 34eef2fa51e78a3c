//! Dates as the C library writes them, since `TIME_FORMAT` is a `strftime` format.

#![allow(unsafe_code)]

/// Formats a moment in the local time zone.
#[cfg(target_os = "linux")]
pub fn local_time(unix_seconds: i64, format: &str) -> String {
    let format = std::ffi::CString::new(format).unwrap_or_default();
    let mut text = [0u8; 1024];
    // SAFETY: all zeros are a valid `tm`, `format` ends in NUL, and `strftime` is told the buffer's size.
    let length = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&(unix_seconds as _), &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &time)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// Formats a moment. Nothing records on this system, so the format is not needed.
#[cfg(not(target_os = "linux"))]
pub fn local_time(unix_seconds: i64, _format: &str) -> String {
    unix_seconds.to_string()
}
