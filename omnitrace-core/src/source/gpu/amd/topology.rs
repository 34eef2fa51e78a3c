//! Gives each AMD GPU one number: its place among the host's in the order of their PCI addresses.
//!
//! roctracer names a GPU by its node in the kernel's driver, and the management libraries by an index of their own.

use std::sync::OnceLock;

use omnitrace_recorder::os;

use crate::source::gpu::facts::note;

/// The domain in the high half, and then the bus, the device and the function, as the management libraries have it.
pub type Address = u64;

/// Some versions put a partition's number here.
const PARTITION_BITS: Address = 0xffff_0000;

/// Each with its node, in order.
static GPUS: OnceLock<Vec<(Address, u32)>> = OnceLock::new();

/// It opens files, so it is for a thread of the host.
pub fn read() {
    let gpu = |entry: std::fs::DirEntry| {
        let properties = os::read_trimmed(entry.path().join("properties"));
        let number =
            |key: &str| properties.lines().find_map(|it| it.strip_prefix(key)?.trim().parse::<u64>().ok());
        let address = number("domain ").unwrap_or(0) << 32 | number("location_id ")?;
        Some((address, entry.file_name().to_str()?.parse().ok()?)).filter(|_| number("simd_count ") > Some(0))
    };
    if GPUS.get().is_none() {
        let nodes = std::fs::read_dir("/sys/class/kfd/kfd/topology/nodes").into_iter().flatten().flatten();
        let mut gpus = Vec::from_iter(nodes.filter_map(gpu));
        gpus.sort_unstable();
        for (number, (it, _)) in gpus.iter().enumerate() {
            let address =
                format!("{:04x}:{:02x}:{:02x}.{}", it >> 32, it >> 8 & 0xff, it >> 3 & 0x1f, it & 7);
            note(format!("AMD_GPU_{number}"), address);
        }
        GPUS.set(gpus).ok();
    }
}

/// A node that the driver does not list keeps its own number.
pub fn number_of_node(node: u32) -> u32 {
    GPUS.get().and_then(|gpus| gpus.iter().position(|it| it.1 == node)).map_or(node, |number| number as u32)
}

pub fn number_at(address: Address) -> Option<usize> {
    GPUS.get()?.iter().position(|it| it.0 == address & !PARTITION_BITS)
}
