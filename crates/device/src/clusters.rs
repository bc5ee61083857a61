//! The sizes of cluster that a kernel can be launched with.

use profile::Dim3;

/// Larger clusters must be allowed for each kernel, as not every GPU has room for them.
pub const PORTABLE_CLUSTER_BLOCKS: u32 = 8;
pub const MOST_CLUSTER_BLOCKS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClusterRules {
    /// The only size, which a launch need not name.
    pub size: Option<Dim3>,
    /// Whether a launch must have some size.
    pub is_required: bool,
    pub most_blocks: u32,
}

/// Why a GPU would refuse a launch's clusters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClusterMisfit {
    #[error("the kernel needs clusters, and the launch names no size")]
    Missing,
    #[error("the kernel takes clusters of {0} only")]
    Fixed(Dim3),
    #[error("clusters of {cluster} do not divide a grid of {grid}")]
    Indivisible { cluster: Dim3, grid: Dim3 },
    #[error("a cluster has {blocks} blocks, and may have {most}")]
    TooLarge { blocks: u64, most: u32 },
}

impl ClusterRules {
    /// The size for a launch that names this one, or none.
    pub fn size_for(self, named: Option<Dim3>, grid: Dim3) -> Result<Option<Dim3>, ClusterMisfit> {
        let Some(cluster) = named.or(self.size) else {
            return if self.is_required { Err(ClusterMisfit::Missing) } else { Ok(None) };
        };
        let divides = |axis: usize| grid.0[axis].checked_rem(cluster.0[axis]) == Some(0);
        if let Some(size) = self.size.filter(|&size| size != cluster) {
            Err(ClusterMisfit::Fixed(size))
        } else if !(0..3).all(divides) {
            Err(ClusterMisfit::Indivisible { cluster, grid })
        } else if cluster.volume() > self.most_blocks.into() {
            Err(ClusterMisfit::TooLarge { blocks: cluster.volume(), most: self.most_blocks })
        } else {
            Ok(Some(cluster))
        }
    }
}
