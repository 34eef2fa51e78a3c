//! Encodes an event by the terms that a PMU's driver describes in sysfs.

use std::path::Path;

use omnitrace_recorder::os::read_trimmed;

pub const DEVICES: &str = "/sys/bus/event_source/devices";
const CONFIGS: [&str; 3] = ["config", "config1", "config2"];

/// The type and the configs. A term is `NAME=VALUE`, a flag's name, or the name of one of the PMU's events.
pub fn encode(devices: &Path, pmu: &str, terms: &[String]) -> Result<(u32, [u64; 3]), String> {
    let folder = devices.join(pmu);
    let kind = read_trimmed(folder.join("type")).parse();
    let kind = kind.map_err(|_| format!("{} has no PMU called {pmu:?}", devices.display()))?;
    let mut configs = [0; 3];
    for term in terms {
        let event = read_trimmed(folder.join("events").join(term));
        for term in if event.is_empty() { term } else { &event }.split(',') {
            let (name, value) = term.split_once('=').unwrap_or((term, "1"));
            let format = read_trimmed(folder.join("format").join(name));
            let format = if CONFIGS.contains(&name) { format!("{name}:0-63") } else { format };
            let (config, bits) =
                field(&format).ok_or_else(|| format!("{pmu} has no term or event {name:?}"))?;
            let number = value.strip_prefix("0x").map_or(value.parse(), |it| u64::from_str_radix(it, 16));
            let number = number.ok().filter(|it| it.checked_shr(bits.len() as u32).unwrap_or(0) == 0);
            let number = number.ok_or_else(|| format!("{name} takes a number of {} bits", bits.len()))?;
            for (from, to) in bits.into_iter().enumerate() {
                configs[config] = configs[config] & !(1 << to) | (number >> from & 1) << to;
            }
        }
    }
    Ok((kind, configs))
}

/// Which config a format such as `config:0-7,32-35` is of, and its bits from the lowest.
fn field(format: &str) -> Option<(usize, Vec<u8>)> {
    let (config, ranges) = format.split_once(':')?;
    let mut bits = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        bits.extend(first.parse().ok()?..=last.parse::<u8>().ok().filter(|&last| last < 64)?);
    }
    Some((CONFIGS.iter().position(|it| *it == config)?, bits)).filter(|it| it.1.len() <= 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_go_to_the_bits_that_the_driver_names() {
        let devices = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("type", "4"),
            ("format/event", "config:0-7,32-35"),
            ("format/umask", "config:8-15"),
            ("format/edge", "config:18"),
            ("format/ldlat", "config1:0-15"),
            ("events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
        ] {
            let path = devices.path().join("cpu").join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        let cpu =
            |terms: &str| encode(devices.path(), "cpu", &Vec::from_iter(terms.split(',').map(Into::into)));
        assert_eq!(cpu("event=0x1c0,umask=2,edge"), Ok((4, [0x1_0004_02c0, 0, 0])));
        assert_eq!(cpu("mem-loads,ldlat=4,config2=9"), Ok((4, [0x1cd, 4, 9])));
        assert_eq!(cpu("umask=256"), Err("umask takes a number of 8 bits".into()));
        assert_eq!(cpu("mask=1"), Err("cpu has no term or event \"mask\"".into()));
        assert!(encode(devices.path(), "gpu", &[]).unwrap_err().ends_with("has no PMU called \"gpu\""));
    }
}
