//! Any bytes as a config file, in both forms.

#![no_main]

use omnitrace_settings::{Environment, Launch, Settings, load};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let (environment, launch) = (Environment::default(), Launch::default());
    for name in ["fuzz.cfg", "fuzz.json"] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        let settings =
            load(&[("CONFIG_FILE".into(), path.display().to_string())], &environment, &launch).settings;
        settings.output(&launch, &environment);
        settings.switch_times().take(100).count();
        assert_eq!(Settings::from_pairs(&settings.to_pairs()), settings);
    }
});
