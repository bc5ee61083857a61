//! The GPUs that a shader can be compiled for: the largest chip of each generation.

#[derive(Debug)]
pub struct Gpu {
    /// Mesa's name for the chip.
    pub name: &'static str,
    /// LLVM's, which Mesa also used until the chip was sold.
    pub target: &'static str,
    pub product: &'static str,
    pub simds: u32,
    pub simd_lanes: u32,
}

/// A compute unit has two SIMDs of 32 lanes on RDNA, and four of 16 on GCN.
pub const GPUS: [Gpu; 6] = [
    gcn("polaris10", "gfx803", "Radeon RX 580, GCN 4", 36),
    gcn("vega10", "gfx900", "Radeon RX Vega 64, GCN 5", 64),
    rdna("navi10", "gfx1010", "Radeon RX 5700 XT, RDNA 1", 40),
    rdna("navi21", "gfx1030", "Radeon RX 6900 XT, RDNA 2", 80),
    rdna("navi31", "gfx1100", "Radeon RX 7900 XTX, RDNA 3", 96),
    rdna("navi48", "gfx1201", "Radeon RX 9070 XT, RDNA 4", 64),
];

const fn gcn(name: &'static str, target: &'static str, product: &'static str, units: u32) -> Gpu {
    Gpu { name, target, product, simds: 4 * units, simd_lanes: 16 }
}

const fn rdna(name: &'static str, target: &'static str, product: &'static str, units: u32) -> Gpu {
    Gpu { name, target, product, simds: 2 * units, simd_lanes: 32 }
}

impl Gpu {
    /// The one that every version of RADV since 2020 knows.
    pub const COMMON: &Gpu = &GPUS[3];

    pub fn named(name: &str) -> Option<&'static Gpu> {
        GPUS.iter().find(|gpu| gpu.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub(crate) fn names(&self) -> [&'static str; 2] {
        [self.name, self.target]
    }
}
