//! Omnitrace's placeholders in paths: `%tag%`, `%pid%`, `%env{HOME}%` and the rest.

use std::path::PathBuf;

use crate::{Environment, Launch, Setting, Settings, local_time};

/// A file name holds at most 255 bytes, and a command line can be far longer.
const COMMAND_BYTES: usize = 160;

impl Settings {
    /// The folder for the files and the start of their names, with placeholders filled in.
    pub fn output(&self, launch: &Launch, environment: &Environment) -> (PathBuf, String) {
        let fill = |text| expand(text, launch, environment, self);
        let mut folder = PathBuf::from(fill(&self.output_path));
        if self.time_output {
            folder.push(local_time(launch.unix_seconds, &self.time_format).trim_start_matches('/'));
        }
        let prefix = fill(&self.output_prefix);
        let (subfolder, prefix) = prefix.rsplit_once('/').unwrap_or(("", &prefix));
        folder.extend(subfolder.split('/').filter(|part| !part.is_empty()));
        (folder, prefix.into())
    }

    /// Fills in the placeholders of `text`.
    pub fn expand(&self, text: &str, launch: &Launch, environment: &Environment) -> String {
        expand(text, launch, environment, self)
    }
}

/// Fills in every placeholder of `text`, and a leading `~`. Anything else stays as it is.
fn expand(text: &str, launch: &Launch, environment: &Environment, settings: &Settings) -> String {
    let values = Values { launch, environment, settings };
    let (mut filled, mut rest) = match (text.strip_prefix("~/"), environment.get("HOME")) {
        (Some(rest), Some(home)) => (format!("{home}/"), rest),
        _ => (String::new(), text),
    };
    while let Some(at) = rest.find(['%', '$']) {
        filled.push_str(&rest[..at]);
        let (sign, after) = rest[at..].split_at(1);
        let (value, after) = values.at_start(sign, after).unwrap_or((sign.into(), after));
        filled.push_str(&value);
        rest = after;
    }
    filled + rest
}

struct Values<'a> {
    launch: &'a Launch,
    environment: &'a Environment,
    settings: &'a Settings,
}

impl Values<'_> {
    /// The value of the placeholder that follows `sign`, and the text after it.
    fn at_start<'t>(&self, sign: &str, text: &'t str) -> Option<(String, &'t str)> {
        if sign == "%" && text.starts_with(['%', '$']) {
            return Some((text[..1].into(), &text[1..]));
        }
        let (value, rest) = if sign == "$" {
            let (name, rest) = text.split_at(text.find('}')? + 1);
            (self.braced(name)?, rest)
        } else {
            let long = text.split_once('%').and_then(|(name, rest)| Some((self.named(name)?, rest)));
            long.or_else(|| {
                let (letter, rest) = text.split_at_checked(1)?;
                let short = [("p", "pid"), ("j", "job"), ("r", "rank"), ("s", "size"), ("m", "argt_hash")];
                Some((self.named(short.iter().find(|pair| pair.0 == letter)?.1)?, rest))
            })?
        };
        // A value never adds a folder, nor leaves one.
        let value = value.replace('/', "_");
        Some((if value == ".." { String::new() } else { value.trim_start_matches('_').into() }, rest))
    }

    fn braced(&self, name: &str) -> Option<String> {
        match name.strip_suffix('}')?.split_once('{')? {
            ("env" | "ENV", variable) => Some(self.environment.get(variable).unwrap_or_default().into()),
            ("cfg", key) => Some(self.settings.text(Setting::find(key)?).into()),
            _ => None,
        }
    }

    fn named(&self, name: &str) -> Option<String> {
        let launch = self.launch;
        let stat = |field: usize| Launch::stat(launch.pid).get(field - 3).cloned().unwrap_or_default();
        Some(match name {
            "pid" => launch.pid.to_string(),
            "ppid" => stat(4),
            "pgid" => stat(5),
            "psid" => stat(6),
            "psize" => {
                let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", stat(4)));
                children.unwrap_or_default().split_whitespace().count().max(1).to_string()
            }
            "job" => self.environment.get("SLURM_JOB_ID").unwrap_or("0").into(),
            "rank" => launch.rank.unwrap_or(0).to_string(),
            "size" => launch.size.unwrap_or(1).to_string(),
            "nid" => launch.id().to_string(),
            "launch_time" => local_time(launch.unix_seconds, &self.settings.time_format),
            #[cfg(feature = "files")]
            _ if name.ends_with("_hash") => {
                format!("{:x}", md5::compute(self.command(name.strip_suffix("_hash")?)?))
            }
            _ => match self.command(name) {
                Some(text) => {
                    text.char_indices().take_while(|&(at, _)| at < COMMAND_BYTES).map(|(_, c)| c).collect()
                }
                None => self.braced(name)?,
            },
        })
    }

    fn command(&self, name: &str) -> Option<String> {
        let (command, tag) = (&self.launch.command, self.launch.tag());
        let arguments = command.iter().skip(1).map(String::as_str);
        Some(match name {
            "tag" => tag.into(),
            "argv" => command.join("_"),
            "argt" => [tag].into_iter().chain(arguments).collect::<Vec<_>>().join("_"),
            "args" => arguments.collect::<Vec<_>>().join("_"),
            _ => command.get(name.strip_prefix("arg")?.parse::<usize>().ok()?).cloned().unwrap_or_default(),
        })
    }
}
