//! Special registers that do not change while a warp runs.

use lanes::Lanes;

use crate::{Dim3, Launch};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Special {
    Thread(usize),
    Block(usize),
    RankInCluster,
    Lane,
    /// The lanes below, at and above a lane, as chosen.
    LaneMask([bool; 3]),
    Multiprocessor,
    /// The lane in bits 0 to 4, and the warp from bit 8.
    VirtualId,
    SharedBytes,
}

/// How often a special register must be filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vary {
    Never,
    ByWarp,
    ByBlock,
}

impl Special {
    pub fn varies(self, launch: &Launch) -> Vary {
        match self {
            Special::Thread(_) | Special::VirtualId => Vary::ByWarp,
            Special::Block(_) | Special::Multiprocessor => Vary::ByBlock,
            Special::RankInCluster if launch.cluster.is_some() => Vary::ByBlock,
            Special::RankInCluster => Vary::Never,
            Special::Lane | Special::LaneMask(_) | Special::SharedBytes => Vary::Never,
        }
    }

    /// For those that do not vary by block.
    pub fn in_warp(self, launch: &Launch, warp: u32) -> Lanes {
        let [x, y, _] = launch.block;
        Lanes::from_fn(|lane| {
            let (lane, bit) = (lane as u32, 1u32 << lane);
            let thread = 32 * warp + lane;
            match self {
                Special::Thread(0) => thread % x,
                Special::Thread(1) => thread / x % y,
                Special::Thread(_) => thread / (x * y),
                Special::LaneMask(parts) => [bit - 1, bit, !(bit | (bit - 1))]
                    .into_iter()
                    .zip(parts)
                    .map(|(mask, on)| mask * u32::from(on))
                    .sum(),
                Special::VirtualId => warp << 8 | lane,
                Special::SharedBytes => launch.shared_bytes().next_multiple_of(128),
                Special::RankInCluster => 0,
                _ => lane,
            }
        })
    }

    /// For those that do.
    #[inline]
    pub fn in_block(self, launch: &Launch, index: u64, coordinates: Dim3, rank: u32) -> u32 {
        match self {
            Special::Block(axis) => coordinates[axis],
            Special::RankInCluster => rank,
            _ => (index % u64::from(launch.multiprocessors.max(1))) as u32,
        }
    }
}
