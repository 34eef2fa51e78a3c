//! The mappings of a process, from `/proc`. The dynamic loader's list would take a lock that a forked child could
//! find held.

use std::fmt::Display;
use std::ops::Range;

use super::reading::read_trimmed;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mapped {
    pub range: Range<u64>,
    pub executable: bool,
    /// Where it starts in its file.
    pub offset: u64,
    pub inode: u64,
    /// The file, or a word such as `[vdso]`; empty for anonymous memory.
    pub path: String,
}

impl Mapped {
    fn parse(line: &str) -> Option<Self> {
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let ((start, end), access, offset) =
            (fields.next()?.split_once('-')?, fields.next()?, fields.next()?);
        Some(Self {
            range: hex(start)?..hex(end)?,
            executable: access.contains('x'),
            offset: hex(offset)?,
            inode: fields.nth(1)?.parse().ok()?,
            path: fields.next().unwrap_or_default().trim_start().into(),
        })
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// In the order of their addresses; none if they cannot be read. `process` is a process id, or `self`.
pub fn of(process: impl Display) -> Vec<Mapped> {
    read_trimmed(format!("/proc/{process}/maps")).lines().filter_map(Mapped::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_blanks_and_anonymous_memory_has_none() {
        let file = Mapped::parse("7f00-7f10 r-xp 00002000 fe:00 42      /a b/libc.so.6").unwrap();
        assert_eq!(
            (file.range.clone(), file.executable, file.offset, file.inode),
            (0x7f00..0x7f10, true, 0x2000, 42)
        );
        assert_eq!((&*file.path, file.file_name()), ("/a b/libc.so.6", "libc.so.6"));
        assert_eq!(Mapped::parse("1000-2000 rw-p 00000000 00:00 0").unwrap().path, "");
    }
}
