//! A `no_std` library that uses each form of `omnitrace-marks`.

#![no_std]
#![warn(clippy::pedantic)]

use omnitrace_marks::{counter, instrument, mark, region};

#[must_use]
#[instrument(fields(length = bytes.len(), first = ?bytes.first()))]
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes.iter().map(|&byte| u64::from(byte)).sum()
}

#[instrument(fields(number))]
pub async fn later(number: u32) {
    let _region = region!("each byte", level = "trace");
    mark!("seen", level = "debug", fields(text = "a"));
    counter!("numbers", 1);
}

#[instrument]
pub fn boxed(number: u32) -> impl Future<Output = ()> {
    mark("begun");
    async move { later(number).await }
}

#[cfg(feature = "panic-handler")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}

#[cfg(test)]
mod tests {
    #[test]
    fn of_nothing() {
        assert_eq!(super::checksum(&[]), 0);
    }

    #[test]
    fn in_any_order() {
        assert_eq!(super::checksum(&[1, 2]), super::checksum(&[2, 1]));
    }
}
