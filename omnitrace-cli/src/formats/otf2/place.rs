//! Where an archive goes. It is several files and a folder, which replace an older archive only once they are whole.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

/// What Scalasca looks for in an experiment's folder. A draft has this name too.
pub const USUAL_NAME: &str = "traces";
/// Readers open the last, so that one comes last. Markers are there only if the run has marks.
const EXTENSIONS: [&str; 3] = ["def", "marker", "otf2"];

pub struct Place {
    pub anchor: PathBuf,
    pub draft: TempDir,
}

impl Place {
    /// `NAME.otf2`, or else a folder for `traces.otf2`.
    pub fn of(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            bail!("an OTF2 archive is several files; name it with -o FOLDER/traces.otf2")
        };
        let is_anchor = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("otf2"));
        let anchor = if is_anchor { path.into() } else { path.join(USUAL_NAME) }.with_extension("otf2");
        let events = anchor.with_extension("");
        let is_archived = |entry: fs::DirEntry| {
            entry.path().extension().and_then(OsStr::to_str).is_some_and(|it| ["evt", "def"].contains(&it))
        };
        let is_replaceable =
            || anchor.exists() && fs::read_dir(&events).is_ok_and(|it| it.flatten().all(is_archived));
        if let Some(taken) = [events.clone(), anchor.with_extension("def")].iter().find(|it| it.exists())
            && !is_replaceable()
        {
            bail!(
                "{} needs the name {}, which something else has; choose another",
                anchor.display(),
                taken.display()
            );
        }
        let folder = crate::formats::folder_of(&anchor);
        let draft = fs::create_dir_all(folder).and_then(|()| TempDir::with_prefix_in(".otf2-", folder));
        Ok(Self { draft: draft.with_context(|| format!("cannot write into {}", folder.display()))?, anchor })
    }

    pub fn publish(self) -> Result<()> {
        let (from, to) = (self.draft.path().join(USUAL_NAME), self.anchor.with_extension(""));
        if self.anchor.exists() {
            EXTENSIONS.iter().rev().for_each(|it| _ = fs::remove_file(self.anchor.with_extension(it)));
            fs::rename(&to, self.draft.path().join("older")).ok();
        }
        fs::rename(&from, &to)?;
        let mut files = EXTENSIONS.iter().filter(|it| from.with_extension(it).exists());
        Ok(files.try_for_each(|it| fs::rename(from.with_extension(it), self.anchor.with_extension(it)))?)
    }
}
