//! Kokkos's tool interface. Kokkos loads the library that `KOKKOS_TOOLS_LIBS` or `KOKKOS_PROFILE_LIBRARY` names.

use std::borrow::Cow;
use std::ffi::c_char;
use std::sync::OnceLock;

use omnitrace_core::foreign::{self, Attachments, Order, Token, Value, argument, ranges};

use crate::boundary::bytes;

static CATEGORY: [u8; 6] = *b"kokkos";
static PREFIX: OnceLock<String> = OnceLock::new();

fn prefixed(name: &[u8]) -> Cow<'_, [u8]> {
    PREFIX.get().map_or(name.into(), |prefix| [prefix.as_bytes(), b" ", name].concat().into())
}

/// The name of a memory space.
#[repr(C)]
struct Space([u8; 64]);

impl Space {
    fn name(&self) -> Value<'_> {
        Value::Text(self.0.split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

fn arguments(all: &[(&str, Value<'_>)]) -> Attachments {
    let mut attachments = Attachments::default();
    all.iter().for_each(|&(key, value)| attachments.extend(argument(key, value).words()));
    attachments
}

fn domain() -> usize {
    CATEGORY.as_ptr().addr()
}

/// Whoever names us as the tool asks for a recording.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_init_library() {
    let prefix = foreign::protect_host(|| foreign::settings().kokkosp_prefix);
    prefix.filter(|it| !it.is_empty()).map(|it| PREFIX.set(it));
    foreign::order(Order::Init);
}

/// Unless it is told otherwise, Kokkos waits for the device before and after each kernel and region for our sake. That
/// would serialize a GPU program. The first field of `Kokkos_Tools_ToolSettings` is that wish.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_count: u32, requires_global_fencing: &mut bool) {
    *requires_global_fencing = false;
}

macro_rules! kernels {
    ($($begin:ident $end:ident $kind:literal;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(name: *const c_char, _device: u32, id: &mut u64) {
            // SAFETY: Kokkos passes a C string.
            let name = ranges::name(&CATEGORY, &prefixed(unsafe { bytes(name) }));
            *id = name.map_or(Token::NONE, |name| foreign::begin_with(name, argument("kind", Value::Text($kind)).words())).0;
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(id: u64) {
            crate::direct::omnitrace_end_region(id);
        }
    )+};
}

kernels! {
    kokkosp_begin_parallel_for kokkosp_end_parallel_for b"parallel_for";
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce b"parallel_reduce";
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan b"parallel_scan";
    kokkosp_begin_fence kokkosp_end_fence b"fence";
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_push_profile_region(name: *const c_char) {
    // SAFETY: Kokkos passes a C string.
    foreign::protect_host(|| ranges::push(domain(), &CATEGORY, &prefixed(unsafe { bytes(name) }), &[]));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    foreign::protect_host(|| ranges::pop(domain(), &[]));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_profile_event(name: *const c_char) {
    // SAFETY: Kokkos passes a C string.
    ranges::mark(&CATEGORY, unsafe { bytes(name) }, &[]);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_begin_deep_copy(
    to_space: Space,
    to: *const c_char,
    _: usize,
    from_space: Space,
    from: *const c_char,
    _: usize,
    size: u64,
) {
    // SAFETY: Kokkos passes C strings.
    let [to, from] = [to, from].map(|name| Value::Text(unsafe { bytes(name) }));
    let spaces = [("to_space", to_space.name()), ("from_space", from_space.name())];
    let all = arguments(&[("to", to), ("from", from), spaces[0], spaces[1], ("bytes", Value::Uint(size))]);
    foreign::protect_host(|| ranges::push(domain(), &CATEGORY, &prefixed(b"Kokkos::deep_copy"), all.words()));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    kokkosp_pop_profile_region();
}

macro_rules! allocations {
    ($($function:ident $mark:literal;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(space: Space, label: *const c_char, _: usize, size: u64) {
            // SAFETY: Kokkos passes a C string.
            let label = Value::Text(unsafe { bytes(label) });
            let all = arguments(&[("label", label), ("space", space.name()), ("bytes", Value::Uint(size))]);
            ranges::mark(&CATEGORY, $mark, all.words());
        }
    )+};
}

allocations! {
    kokkosp_allocate_data b"Kokkos::allocate";
    kokkosp_deallocate_data b"Kokkos::deallocate";
}
