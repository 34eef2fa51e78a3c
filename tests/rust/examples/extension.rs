//! A library with a copy of the SDK of its own, which Python loads.

#[unsafe(no_mangle)]
extern "C" fn native(back: extern "C" fn()) {
    let _region = omnitrace::region!("native");
    back();
}
