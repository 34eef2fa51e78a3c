//! The program's own gauges, from any copy of this crate.

#![allow(unsafe_code)]

use omnitrace_recorder::chain::Chain;
use omnitrace_settings::Settings;

use super::interface::{Service, Source};
use super::polling::Polling;

/// Each is a function and its argument.
static GAUGES: Chain<(extern "C" fn(usize), usize)> = Chain::new();

/// # Safety
///
/// The address is that of such a function, whose library stays loaded.
pub unsafe fn add([address, argument]: [usize; 2]) {
    // SAFETY: the caller vouches for it.
    let read = unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(address) };
    GAUGES.find_or_add(|known| (known.0 as usize, known.1) == (address, argument), |_| (read, argument));
}

pub struct RegisteredGauges;

impl Source for RegisteredGauges {
    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        let read_all = || GAUGES.iter().for_each(|(read, argument)| read(*argument));
        Polling::of(settings, vec![Box::new(read_all)])
    }
}
