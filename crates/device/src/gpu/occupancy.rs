//! How many blocks fit on a multiprocessor at once.

use sass::Arch;

use super::{Gpu, KIB, MAX_THREADS_PER_BLOCK, WARP_SIZE};

/// A multiprocessor has four schedulers, and each has its own registers.
const SCHEDULERS: u32 = 4;
const REGISTERS_PER_SCHEDULER: u32 = 16384;
/// A warp gets registers in units of this many per thread.
const REGISTER_UNIT: u32 = 8;

/// The multiprocessors in each of the groups that a cluster must lie within. These give the
/// answers of one H200; they differ from chip to chip.
const HOPPER_GROUPS: [u32; 12] = [18, 18, 16, 16, 16, 16, 16, 8, 2, 2, 2, 2];
/// On GPUs that were not measured.
const MULTIPROCESSORS_IN_GROUP: u32 = 16;
/// On one multiprocessor.
const MOST_CLUSTERED_BLOCKS: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct BlockNeeds {
    pub threads: u32,
    /// Per thread.
    pub registers: u32,
    /// Static and dynamic.
    pub shared_bytes: u64,
    pub barriers: u32,
    /// The share of the multiprocessor's shared memory that the kernel prefers, in percent.
    pub carveout: Option<u32>,
}

impl Gpu {
    /// The largest block that there are registers for.
    pub fn most_threads(&self, registers: u32) -> u32 {
        (warps_with(registers) * WARP_SIZE).min(MAX_THREADS_PER_BLOCK)
    }

    /// The dynamic shared memory left for each of so many blocks. As on a GPU, this overlooks the
    /// part that is reserved.
    pub fn spare_shared_bytes(&self, needs: BlockNeeds, blocks: u32) -> u32 {
        let (_, configured) = self.shared_memory(needs.shared_bytes as u32, needs.carveout);
        let each = configured / blocks;
        (each - each % self.shared_unit()).saturating_sub(needs.shared_bytes as u32)
    }

    fn shared_unit(&self) -> u32 {
        if self.arch >= Arch(80) { 128 } else { 256 }
    }

    /// What a block takes up, and what a multiprocessor is then set to have.
    fn shared_memory(&self, bytes: u32, carveout: Option<u32>) -> (u32, u32) {
        let taken = (bytes + self.reserved_shared_bytes()).next_multiple_of(self.shared_unit());
        let whole = self.shared_bytes_per_multiprocessor();
        let wanted = (whole * carveout.unwrap_or(100) / 100).max(taken);
        let mut sizes = self.shared_kib.iter().map(|kib| kib * KIB);
        (taken, sizes.find(|&size| size >= wanted).unwrap_or(whole))
    }

    /// On the whole GPU, if each multiprocessor has room for `resident` of their blocks.
    pub fn resident_clusters(&self, resident: u32, blocks_in_cluster: u32) -> u32 {
        let in_group = |multiprocessors: u32| match multiprocessors >= blocks_in_cluster {
            true => multiprocessors * resident.min(MOST_CLUSTERED_BLOCKS) / blocks_in_cluster,
            false => 0,
        };
        if self.arch == Arch::HOPPER {
            return HOPPER_GROUPS.into_iter().map(in_group).sum();
        }
        self.multiprocessors / MULTIPROCESSORS_IN_GROUP * in_group(MULTIPROCESSORS_IN_GROUP)
            + in_group(self.multiprocessors % MULTIPROCESSORS_IN_GROUP)
    }

    pub fn resident_blocks(&self, needs: BlockNeeds) -> u32 {
        let BlockNeeds { threads, registers, shared_bytes, barriers, carveout } = needs;
        if threads == 0
            || threads > self.most_threads(registers)
            || shared_bytes > self.most_shared_bytes().into()
        {
            return 0;
        }
        let warps = warps_with(registers).min(self.threads_per_multiprocessor / WARP_SIZE);
        let by_warps = warps / threads.div_ceil(WARP_SIZE);

        let (shared, configured) = self.shared_memory(shared_bytes as u32, carveout);
        let by_shared = configured.checked_div(shared);

        let barriers_per_block = if matches!(self.arch.0, 86 | 89 | 120) { 1 } else { 2 };
        let by_barriers = (self.blocks_per_multiprocessor * barriers_per_block)
            .checked_div(barriers)
            .filter(|_| self.arch >= Arch::HOPPER);

        [by_shared, by_barriers]
            .into_iter()
            .flatten()
            .fold(by_warps.min(self.blocks_per_multiprocessor), u32::min)
    }
}

/// The warps that a multiprocessor has registers for.
fn warps_with(registers: u32) -> u32 {
    let per_warp = registers.clamp(1, 256).next_multiple_of(REGISTER_UNIT) * WARP_SIZE;
    REGISTERS_PER_SCHEDULER / per_warp * SCHEDULERS
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `cudaOccupancyMaxActiveClusters` on an H200, for clusters of 1 to 16 blocks.
    #[test]
    fn as_many_clusters_fit_as_on_an_h200() {
        let gpu = Gpu::of(Arch::HOPPER).unwrap();
        for (resident, recorded) in [
            (1, [132, 66, 39, 30, 22, 17, 15, 15, 9, 7, 7, 7, 7, 7, 7, 7]),
            (2, [264, 132, 79, 62, 47, 39, 32, 30, 23, 21, 16, 16, 14, 14, 14, 14]),
            (4, [528, 264, 163, 124, 94, 79, 69, 62, 51, 44, 37, 37, 30, 30, 28, 28]),
            (32, [1056, 528, 327, 248, 193, 163, 139, 124, 102, 88, 81, 74, 67, 65, 58, 58]),
        ] {
            let found = std::array::from_fn(|at| gpu.resident_clusters(resident, at as u32 + 1));
            assert_eq!(found, recorded);
        }
    }
}
