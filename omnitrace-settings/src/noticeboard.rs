//! Where the ranks of a parallel job agree on who tells the user something, without sending a message.
//!
//! Each thing that was said has an empty folder, named by a hash. Making a folder is atomic on network file systems
//! too, and takes no descriptor from the program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Environment, Launch, Settings};

const FOLDER: &str = ".omnitrace-said";

/// What a job has said so far, as one of its processes sees it.
#[derive(Clone, Debug)]
pub struct Noticeboard {
    /// The folder that has the output of all the job's processes below it.
    pub shared: PathBuf,
    /// The output folder of rank 0, and the start of its files' names.
    pub first_rank: (PathBuf, String),
    run: String,
}

impl Noticeboard {
    /// `None` for a process that is in no job of several ranks, or is asked to say everything.
    pub fn of(settings: &Settings, launch: &Launch, environment: &Environment, run: &str) -> Option<Self> {
        launch.task.or(launch.rank).filter(|_| launch.size != Some(1) && settings.verbose <= 0)?;
        let output = |rank: u32, settings: &Settings| {
            let other = Launch { rank: Some(rank), pid: launch.pid + rank, ..launch.clone() };
            let (folder, prefix) = settings.output(&other, environment);
            (std::path::absolute(&folder).unwrap_or(folder), prefix)
        };
        // Hosts may disagree on the minute of the launch.
        let undated = Settings { time_output: false, output_prefix: String::new(), ..settings.clone() };
        let [one, other] = [0, 1].map(|rank| output(rank, &undated).0);
        let shared = one.iter().zip(&other).take_while(|(a, b)| a == b).map(|(part, _)| part).collect();
        Some(Self { shared, first_rank: output(0, settings), run: run.into() })
    }

    /// Whether the caller is the one to say this. Texts that differ only in their numbers count as one. If the board
    /// cannot be written, everybody is.
    pub fn claim(&self, text: &str) -> bool {
        let place = self.place(text);
        let make = || {
            fs::create_dir_all(place.parent().unwrap_or(Path::new("."))).ok();
            fs::create_dir(&place)
        };
        // Looking costs a parallel file system less than a failed attempt.
        !place.exists() && !make().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    /// Whether somebody has claimed this.
    pub fn has(&self, text: &str) -> bool {
        self.place(text).exists()
    }

    fn place(&self, text: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        self.run.hash(&mut hasher);
        let is_figure = |word: &str| {
            word.bytes().all(|it| it.is_ascii_digit()) || ["ns", "us", "ms", "s"].contains(&word)
        };
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.filter(|word| !is_figure(word)).for_each(|word| word.hash(&mut hasher));
        self.shared.join(FOLDER).join(format!("{:016x}", hasher.finish()))
    }
}
