//! What `/proc` says about a process. What cannot be read is empty.

use std::fs;
use std::str::FromStr;

use crate::Environment;

/// Fields of `stat`, by their numbers in `proc(5)`.
const PARENT: usize = 4;
pub const GROUP: usize = 5;
pub const SESSION: usize = 6;
pub const TERMINAL: usize = 7;
const START_TICKS: usize = 22;

/// The fields that follow the name, so the first is field 3.
pub fn stat(pid: u32) -> Vec<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    stat.rsplit_once(')').map_or("", |(_, fields)| fields).split_whitespace().map(Into::into).collect()
}

pub fn number<T: FromStr>(pid: u32, field: usize) -> Option<T> {
    stat(pid).get(field - 3)?.parse().ok()
}

pub fn parent(pid: u32) -> Option<u32> {
    number(pid, PARENT).filter(|&parent| parent > 0)
}

/// When it started, in seconds since 1970.
pub fn start(pid: u32) -> Option<i64> {
    const TICKS_A_SECOND: i64 = 100;
    let system = fs::read_to_string("/proc/stat").ok()?;
    let boot: i64 = system.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
    Some(boot + number::<i64>(pid, START_TICKS)? / TICKS_A_SECOND)
}

pub fn command(process: impl std::fmt::Display) -> Vec<String> {
    words(format!("/proc/{process}/cmdline"))
}

/// The variables that it started with.
pub fn environment(pid: u32) -> Environment {
    words(format!("/proc/{pid}/environ")).iter().filter_map(|pair| pair.split_once('=')).collect()
}

fn words(file: String) -> Vec<String> {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default())
        .split_terminator('\0')
        .map(Into::into)
        .collect()
}
