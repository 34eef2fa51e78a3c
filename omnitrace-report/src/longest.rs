//! With every function patched, a program has hundreds of thousands of call paths, and most of them last microseconds. The
//! standard files would take longer to write than the program ran, so they have only the longest.

use omnitrace_journal::format::name::PATCHED;

use crate::Report;
use crate::profile::{Profile, View};

const MOST_PATHS: usize = 5000;

impl Report {
    fn has_too_many_paths(&self) -> bool {
        let (settings, replay) = (&self.settings, &self.replay);
        (settings.functions || replay.facts.contains_key(PATCHED))
            && !(settings.flat_profile || settings.timeline_profile)
            && replay.tree.nodes().len() > 2 * MOST_PATHS
    }

    /// The profile for the standard files. Only functions are left out of it, and their time is their callers' own.
    pub(crate) fn profile_for_files(&self) -> Profile {
        let (names, most) =
            (&self.replay.names, if self.has_too_many_paths() { MOST_PATHS } else { usize::MAX });
        let is_no_function = |label: u32| &*names.get(names.get(label).category).text != "host";
        let (mut profile, others) =
            Profile::longest(&self.replay, View::chosen(&self.settings), most, is_no_function);
        if others > 0 {
            profile.rows.iter_mut().for_each(|row| row.exclusive.sum = row.inclusive.sum);
            for at in 0..profile.rows.len() {
                let (parent, ns) = (profile.rows[at].parent, profile.rows[at].inclusive.sum);
                if let Some(own) = parent.map(|it| &mut profile.rows[it].exclusive) {
                    own.sum = (own.sum - ns).max(0.0);
                }
            }
        }
        profile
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
