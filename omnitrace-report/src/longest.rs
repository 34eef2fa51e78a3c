//! With every function patched, a program has hundreds of thousands of call paths, and most of them last microseconds. The
//! standard files would take longer to write than the program ran, so they have only the longest.

use omnitrace_journal::format::name::PATCHED;

use crate::Report;
use crate::profile::{Profile, Row, View};

const MOST_PATHS: usize = 5000;

impl Report {
    fn has_too_many_paths(&self) -> bool {
        let (settings, replay) = (&self.settings, &self.replay);
        (settings.functions || replay.facts.contains_key(PATCHED))
            && !(settings.flat_profile || settings.timeline_profile)
            && replay.tree.nodes().len() > 2 * MOST_PATHS
    }

    /// The profile for the standard files. Only functions are left out of it.
    pub(crate) fn profile_for_files(&self) -> Profile {
        let (profile, names) = (Profile::new(&self.replay, View::chosen(&self.settings)), &self.replay.names);
        if !self.has_too_many_paths() || profile.rows.len() <= MOST_PATHS {
            return profile;
        }
        let mut times = Vec::from_iter(profile.rows.iter().map(|row| row.inclusive.sum));
        let least = *times.select_nth_unstable_by(MOST_PATHS, |a, b| b.total_cmp(a)).1;
        let is_function = |row: &Row| &*names.get(names.get(row.label).category).text == "host";
        profile.filtered(|row| row.inclusive.sum > least || !is_function(row))
    }

    pub(crate) fn longest_note(&self) -> Option<String> {
        (self.has_too_many_paths() && self.settings.writes_profile()).then(|| {
            format!(
                "the profile's files have the {MOST_PATHS} longest call paths of functions, and the time of the others as their \
                 callers' own; `omnitrace report` has them all"
            )
        })
    }
}
