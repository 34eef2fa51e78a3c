//! Stacks the sources of settings.

use crate::{Environment, Launch, Loaded, Origin, Wish};

/// Reads the settings. `overrides` beat the environment, which beats config files, which beat the defaults.
/// Only `OMNITRACE_ENABLED=0` in the environment beats everything.
pub fn load(overrides: &[(String, String)], environment: &Environment, launch: &Launch) -> Loaded {
    let over = |loaded: &mut Loaded| {
        for (name, text) in environment.assignments() {
            loaded.assign(name, text, &Origin::Environment);
        }
        for (name, text) in overrides {
            loaded.assign(name, text, &Origin::Override);
        }
    };
    // The upper layers name the files, so they are read twice.
    let mut upper = Loaded::default();
    over(&mut upper);
    let mut loaded = Loaded::default();
    if !upper.settings.suppress_config {
        #[cfg(feature = "files")]
        crate::file::read_all(&mut loaded, &upper.settings, environment, launch);
        #[cfg(not(feature = "files"))]
        if !upper.settings.config_file.is_empty() {
            let message = format!("{} was built without the feature that reads config files", launch.tag());
            loaded.complain(&Origin::Environment, message);
        }
    }
    over(&mut loaded);
    if environment.wish() == Wish::Never {
        loaded.assign("ENABLED", "off", &Origin::Environment);
    }
    loaded
}
