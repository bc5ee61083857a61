//! The GPU that stands for each architecture, as the CUDA API describes it.

mod occupancy;

use std::sync::LazyLock;

use sass::Arch;

pub use occupancy::BlockNeeds;

pub const WARP_SIZE: u32 = 32;
pub const MAX_THREADS_PER_BLOCK: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// What a block gets unless its kernel asks for more.
pub const DEFAULT_SHARED_BYTES: u32 = 48 * KIB;

const KIB: u32 = 1024;

/// Name, number and value of each attribute, as an H200 answers.
static H200_ATTRIBUTES: LazyLock<Vec<(&str, u32, i32)>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut columns = line.split('\t');
        Some((columns.next()?, columns.next()?.parse().ok()?, columns.next()?.parse().ok()?))
    };
    include_str!("h200-attributes.tsv").lines().filter_map(row).collect()
});

#[derive(Debug)]
pub struct Gpu {
    pub arch: Arch,
    pub name: &'static str,
    pub memory_mib: u64,
    pub multiprocessors: u32,
    threads_per_multiprocessor: u32,
    blocks_per_multiprocessor: u32,
    /// The sizes that a multiprocessor's shared memory can be set to, ascending.
    shared_kib: &'static [u32],
    l2_kib: u32,
    clock_mhz: u32,
    memory_clock_mhz: u32,
    memory_bus_bits: u32,
    floats_per_double: u32,
}

const H200: Gpu = Gpu {
    arch: Arch::HOPPER,
    name: "NVIDIA H200",
    memory_mib: 143_156,
    multiprocessors: 132,
    threads_per_multiprocessor: 2048,
    blocks_per_multiprocessor: 32,
    shared_kib: &[0, 8, 16, 32, 64, 100, 132, 164, 196, 228],
    l2_kib: 60 * KIB,
    clock_mhz: 1980,
    memory_clock_mhz: 3201,
    memory_bus_bits: 6016,
    floats_per_double: 2,
};

const RTX_3090: Gpu = Gpu {
    arch: Arch(86),
    name: "NVIDIA GeForce RTX 3090",
    memory_mib: 24 * 1024,
    multiprocessors: 82,
    threads_per_multiprocessor: 1536,
    blocks_per_multiprocessor: 16,
    shared_kib: &[0, 8, 16, 32, 64, 100],
    l2_kib: 6 * KIB,
    clock_mhz: 1695,
    memory_clock_mhz: 9751,
    memory_bus_bits: 384,
    floats_per_double: 64,
};

/// Only the H200 was measured. The others follow NVIDIA's published specifications.
static GPUS: [Gpu; 8] = [
    Gpu {
        arch: Arch::FERMI,
        name: "GeForce GTX 560 Ti",
        memory_mib: 1024,
        multiprocessors: 8,
        threads_per_multiprocessor: 1536,
        blocks_per_multiprocessor: 8,
        shared_kib: &[16, 48],
        l2_kib: 512,
        clock_mhz: 1645,
        memory_clock_mhz: 2004,
        memory_bus_bits: 256,
        floats_per_double: 12,
    },
    Gpu {
        arch: Arch(75),
        name: "Tesla T4",
        memory_mib: 16 * 1024,
        multiprocessors: 40,
        threads_per_multiprocessor: 1024,
        blocks_per_multiprocessor: 16,
        shared_kib: &[32, 64],
        l2_kib: 4 * KIB,
        clock_mhz: 1590,
        memory_clock_mhz: 5001,
        memory_bus_bits: 256,
        floats_per_double: 32,
    },
    Gpu {
        arch: Arch(80),
        name: "NVIDIA A100-SXM4-80GB",
        memory_mib: 80 * 1024,
        multiprocessors: 108,
        shared_kib: &[0, 8, 16, 32, 64, 100, 132, 164],
        l2_kib: 40 * KIB,
        clock_mhz: 1410,
        memory_clock_mhz: 1593,
        memory_bus_bits: 5120,
        ..H200
    },
    RTX_3090,
    Gpu {
        arch: Arch(89),
        name: "NVIDIA GeForce RTX 4090",
        multiprocessors: 128,
        blocks_per_multiprocessor: 24,
        l2_kib: 72 * KIB,
        clock_mhz: 2520,
        memory_clock_mhz: 10501,
        ..RTX_3090
    },
    H200,
    Gpu {
        arch: Arch(100),
        name: "NVIDIA B200",
        memory_mib: 180 * 1024,
        multiprocessors: 148,
        l2_kib: 126 * KIB,
        clock_mhz: 1965,
        memory_clock_mhz: 3996,
        memory_bus_bits: 7680,
        ..H200
    },
    Gpu {
        arch: Arch(120),
        name: "NVIDIA GeForce RTX 5090",
        memory_mib: 32 * 1024,
        multiprocessors: 170,
        blocks_per_multiprocessor: 24,
        l2_kib: 96 * KIB,
        clock_mhz: 2407,
        memory_clock_mhz: 14001,
        memory_bus_bits: 512,
        ..RTX_3090
    },
];

impl Gpu {
    pub fn all() -> &'static [Gpu] {
        &GPUS
    }

    pub fn of(arch: Arch) -> Option<&'static Gpu> {
        GPUS.iter().find(|gpu| gpu.arch == arch)
    }

    /// By its number in `cudaDeviceAttr` and `CUdevice_attribute`.
    pub fn attribute(&self, number: u32) -> Option<i32> {
        let &(name, ..) = H200_ATTRIBUTES.iter().find(|row| row.1 == number)?;
        self.attribute_named(name)
    }

    /// By its name in `cudaDeviceAttr`, less `cudaDevAttr`.
    pub fn attribute_named(&self, name: &str) -> Option<i32> {
        let value = match name {
            "ComputeCapabilityMajor" => self.arch.0 / 10,
            "ComputeCapabilityMinor" => self.arch.0 % 10,
            "MultiProcessorCount" => self.multiprocessors,
            "MaxThreadsPerMultiProcessor" => self.threads_per_multiprocessor,
            "MaxBlocksPerMultiprocessor" => self.blocks_per_multiprocessor,
            "MaxSharedMemoryPerMultiprocessor" => self.shared_bytes_per_multiprocessor(),
            "MaxSharedMemoryPerBlockOptin" => self.most_shared_bytes(),
            "ReservedSharedMemoryPerBlock" => self.reserved_shared_bytes(),
            "L2CacheSize" => self.l2_kib * KIB,
            "MaxPersistingL2CacheSize" if self.arch < Arch(80) => 0,
            "MaxPersistingL2CacheSize" => self.l2_kib * KIB / 8 * 5,
            "ClockRate" => self.clock_mhz * 1000,
            "MemoryClockRate" => self.memory_clock_mhz * 1000,
            "GlobalMemoryBusWidth" => self.memory_bus_bits,
            "SingleToDoublePrecisionPerfRatio" => self.floats_per_double,
            "ClusterLaunch" => (self.arch >= Arch::HOPPER).into(),
            _ => return H200_ATTRIBUTES.iter().find(|row| row.0 == name).map(|row| row.2),
        };
        Some(value as i32)
    }

    /// The most shared memory that a kernel can ask for.
    pub fn most_shared_bytes(&self) -> u32 {
        self.shared_bytes_per_multiprocessor() - self.reserved_shared_bytes()
    }

    fn shared_bytes_per_multiprocessor(&self) -> u32 {
        self.shared_kib.last().map_or(0, |kib| kib * KIB)
    }

    fn reserved_shared_bytes(&self) -> u32 {
        if self.arch >= Arch(80) { KIB } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hopper_answers_as_the_recorded_h200() {
        assert_eq!(H200_ATTRIBUTES.len(), include_str!("h200-attributes.tsv").lines().count());
        for &(name, number, value) in H200_ATTRIBUTES.iter() {
            assert_eq!(H200.attribute(number), Some(value), "{name}");
        }
    }
}
