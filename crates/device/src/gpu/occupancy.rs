//! How many blocks fit on a multiprocessor at once.

use sass::Arch;

use super::{Gpu, KIB, MAX_THREADS_PER_BLOCK, WARP_SIZE};

/// A multiprocessor has four schedulers, and each has its own registers.
const SCHEDULERS: u32 = 4;
const REGISTERS_PER_SCHEDULER: u32 = 16384;
/// A warp gets registers in units of this many per thread.
const REGISTER_UNIT: u32 = 8;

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
