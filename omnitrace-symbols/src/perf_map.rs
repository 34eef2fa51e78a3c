//! `/tmp/perf-PID.map`, in which a just-in-time compiler lists its code: on each line a start and a size in hexadecimal,
//! and a name.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::images::Images;

/// The end and the name of each piece of code, by its start. A later line replaces an earlier one.
pub struct PerfMap(BTreeMap<u64, (u64, String)>);

impl PerfMap {
    /// Lines of any other form are skipped.
    pub fn read(path: &Path) -> io::Result<Self> {
        let entry = |line: &str| {
            let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
            let (start, rest) = line.trim_start_matches('\u{feff}').split_once(' ')?;
            let (start, (size, name)) = (hex(start)?, rest.split_once(' ')?);
            Some((start, (start.checked_add(hex(size)?)?, name.trim().to_owned())))
        };
        let mut images = Images::default();
        Ok(Self(String::from_utf8_lossy(images.map(path)?).lines().filter_map(entry).collect()))
    }

    /// The name of the code at this address.
    pub fn name(&self, address: u64) -> Option<&str> {
        self.0.range(..=address).next_back().filter(|it| address < it.1.0).map(|it| &*it.1.1)
    }
}
