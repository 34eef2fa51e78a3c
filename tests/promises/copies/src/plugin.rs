//! A library with a copy of the SDK. `hooked.c` has the same two functions.

macro_rules! name {
    ($name:literal) => {
        concat!("plugin_", $name)
    };
}

mod work;

#[unsafe(no_mangle)]
extern "C" fn plugin_register() {
    work::register();
}

#[unsafe(no_mangle)]
extern "C" fn plugin_record(call_back: extern "C" fn()) {
    work::record(|| call_back());
}
