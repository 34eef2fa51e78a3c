//! Config files: which to read, and in which form.

mod json;
mod text;
#[cfg(feature = "xml")]
mod xml;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use self::json::{Entries, Fault};
use self::text::Scope;
use crate::{Environment, Launch, Loaded, Origin, Setting, Settings, key};

/// A larger file is not a config file.
const SIZE_LIMIT: u64 = 4 << 20;
/// How many files one load reads, includes and all.
const FILE_LIMIT: usize = 64;

/// Reads the files that `upper` names, or the default ones, into `loaded`.
pub(crate) fn read_all(loaded: &mut Loaded, upper: &Settings, environment: &Environment, launch: &Launch) {
    let mut files = Files {
        loaded,
        upper,
        environment,
        launch,
        scope: Scope::new(environment),
        read: Vec::new(),
        current: BTreeSet::new(),
    };
    if !upper.config_file.is_empty() {
        files.read_list(&upper.config_file, None);
    } else if let Some(home) = environment.get("HOME") {
        let defaults = [".omnitrace.cfg", ".omnitrace.json", ".rocprof-sys.cfg", ".rocprof-sys.json"];
        let paths = defaults.iter().map(|name| Path::new(home).join(name));
        paths.filter(|path| path.exists()).for_each(|path| files.read(&path));
    }
    files.loaded.exports = files.scope.exports;
}

struct Files<'a> {
    loaded: &'a mut Loaded,
    upper: &'a Settings,
    environment: &'a Environment,
    launch: &'a Launch,
    scope: Scope<'a>,
    read: Vec<PathBuf>,
    /// The settings that each file has named by their current keys.
    current: BTreeSet<(PathBuf, &'static str)>,
}

impl Files<'_> {
    /// Reads each file of a list. A relative path in a file is looked for beside that file first.
    fn read_list(&mut self, list: &str, from: Option<&Path>) {
        for name in list.split([':', ';']).map(str::trim).filter(|name| !name.is_empty()) {
            let path = PathBuf::from(self.upper.expand(name, self.launch, self.environment));
            let beside = from.and_then(Path::parent).map(|folder| folder.join(&path));
            self.read(&beside.filter(|path| path.exists()).unwrap_or(path));
        }
    }

    fn read(&mut self, path: &Path) {
        let whole = Origin::File(path.into(), None);
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.read.contains(&identity) {
            return;
        }
        if self.read.len() == FILE_LIMIT {
            return self.loaded.complain(&whole, format!("more than {FILE_LIMIT} config files"));
        }
        self.read.push(identity);
        let content = match content(path) {
            Ok(content) => content,
            Err(error) => {
                return self.loaded.complain(&whole, format!("cannot read this config file: {error}"));
            }
        };
        let content = content.trim_start_matches('\u{feff}');
        match content.trim_start().chars().next() {
            Some('{') => self.read_json(path, content),
            #[cfg(feature = "xml")]
            Some('<') => {
                self.read_entries(path, xml::entries(content), |name| line_of(&format!("<{name}>"), content))
            }
            #[cfg(not(feature = "xml"))]
            Some('<') => self
                .loaded
                .complain(&whole, "XML needs omnitrace's cargo feature `xml`, or `omnitrace run`".into()),
            Some(_) if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) => {
                self.read_json(path, content)
            }
            _ => self.read_text(path, content),
        }
    }

    fn read_text(&mut self, path: &Path, content: &str) {
        for (number, line) in (1..).zip(content.replace("\r\n", "\n").split(['\n', '\r'])) {
            match self.scope.read_line(line.trim()) {
                Ok(Some((name, value))) => self.assign(name, &value, path, Some(number)),
                Ok(None) => {}
                Err(message) => self.loaded.complain(&Origin::File(path.into(), Some(number)), message),
            }
        }
    }

    fn read_json(&mut self, path: &Path, content: &str) {
        self.read_entries(path, json::entries(content), |name| line_of(&format!("\"{name}\""), content));
    }

    fn read_entries(
        &mut self,
        path: &Path,
        entries: Result<Entries, Fault>,
        line_of: impl Fn(&str) -> Option<usize>,
    ) {
        let origin = |line| Origin::File(path.into(), line);
        let entries = match entries {
            Ok(entries) => entries,
            Err((line, message)) => return self.loaded.complain(&origin(line), message),
        };
        for (name, value) in entries {
            let problems = self.loaded.problems.len();
            match value {
                Some(value) => self.assign(&name, &value, path, None),
                // Omnitrace writes its command line and its environment among the settings.
                None if Setting::find(&name).is_none() && key::is_unsupported(&key::bare(&name).0) => {}
                None => self.loaded.complain(&origin(None), format!("{name:?} has no \"value\"")),
            }
            // A fault's line has to be looked for, so that is done for as many as a person would read.
            if let Some(problem) = self.loaded.problems.get_mut(problems).filter(|_| problems < 100)
                && problem.origin == origin(None)
            {
                problem.origin = origin(line_of(&name));
            }
        }
    }

    /// Takes one key and value of a file.
    fn assign(&mut self, name: &str, text: &str, path: &Path, line: Option<usize>) {
        let setting = Setting::find(name).map(|it| it.key);
        // Omnitrace writes the old keys too, and people edit only the current ones.
        match setting.map(|it| (path.into(), it)) {
            Some(named) if named.1 == key::bare(name).0 => drop(self.current.insert(named)),
            Some(named) if self.current.contains(&named) => return,
            _ => {}
        }
        if setting == Some("CONFIG_FILE") {
            self.read_list(text, Some(path));
        } else {
            self.loaded.assign(name, text, &Origin::File(path.into(), line));
        }
    }
}

/// The first line that has this text. The parsers keep no positions.
fn line_of(text: &str, content: &str) -> Option<usize> {
    content.find(text).map(|at| content[..at].matches('\n').count() + 1)
}

fn content(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(io::Error::other(format!("it is larger than {} MiB", SIZE_LIMIT >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}
