//! Gives each AMD GPU one number: its place among those that the process can use, in the order of their PCI addresses.
//!
//! The kernel's driver, the runtime and the management libraries each number them in a way of their own.

use std::path::Path;
use std::sync::OnceLock;

use omnitrace_recorder::os;

use crate::source::gpu::facts::note;

/// The domain in the high half, and then the bus, the device and the function, as the management libraries have it.
pub type Address = u64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gpu {
    address: Address,
    /// Its folder in the driver's list of CPUs and GPUs.
    node: u32,
    /// The runtime's list leaves out the GPUs that a container or a batch system withholds.
    runtime_node: u32,
}

static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

/// The partitions of one GPU differ in their function. Some versions put a partition's number in bits 28 and up.
fn with_partition_as_function(address: Address) -> Address {
    address & !0xffff_0000 | address >> 28 & 7
}

/// `None` for a node that the runtime leaves out, and `Some(None)` for a CPU.
fn address_of(node: &Path) -> Option<Option<Address>> {
    // A control group that denies the device makes these files unreadable.
    if os::read_trimmed(node.join("gpu_id")).parse::<u64>().ok()? == 0 {
        return Some(None);
    }
    let properties = os::read_trimmed(node.join("properties"));
    let number =
        |key: &str| properties.lines().find_map(|it| it.strip_prefix(key)?.trim().parse::<u64>().ok());
    // A process with no such folder runs nothing on a GPU, but can still read gauges.
    let devices = Path::new("/dev/dri");
    if devices.exists() && !devices.join(format!("renderD{}", number("drm_render_minor ")?)).exists() {
        return None;
    }
    Some(Some(with_partition_as_function(number("domain ").unwrap_or(0) << 32 | number("location_id ")?)))
}

/// It opens files, so it is for a thread of the host.
pub fn read() {
    if GPUS.get().is_some() {
        return;
    }
    let folders =
        (0..).map(|node: u32| (node, Path::new("/sys/class/kfd/kfd/topology/nodes").join(node.to_string())));
    let usable =
        folders.take_while(|it| it.1.exists()).filter_map(|(node, it)| Some((node, address_of(&it)?)));
    let gpu = |((node, address), runtime_node): ((_, Option<_>), _)| {
        Some(Gpu { address: address?, node, runtime_node })
    };
    let mut gpus = Vec::from_iter(usable.zip(0..).filter_map(gpu));
    gpus.sort_unstable();
    for (number, it) in gpus.iter().map(|it| it.address).enumerate() {
        let address = format!("{:04x}:{:02x}:{:02x}.{}", it >> 32, it >> 8 & 0xff, it >> 3 & 0x1f, it & 7);
        note(format!("AMD_GPU_{number}"), address);
    }
    GPUS.set(gpus).ok();
}

fn number(is_it: impl Fn(&Gpu) -> bool) -> Option<usize> {
    GPUS.get()?.iter().position(is_it)
}

/// By the runtime's numbering, which HIP's records have. A node that it does not list keeps its own number.
pub fn number_of_runtime_node(node: u32) -> u32 {
    number(|it| it.runtime_node == node).map_or(node, |number| number as u32)
}

pub fn number_at(address: Address) -> Option<usize> {
    number(|it| it.address == with_partition_as_function(address))
}
