//! Constant banks, and what the driver puts in bank 0 ahead of the parameters.

use sass::Arch;

use crate::Launch;
use crate::memory::{ConstantBanks, LOCAL_WINDOW, PARAMETER_WINDOW, SHARED_WINDOW};

#[derive(Clone, Copy)]
enum Field {
    BlockSize,
    GridSize,
    SharedWindow,
    LocalWindow,
    StackPointer,
    DynamicSharedBytes,
    GridId,
    /// `%envreg1` and `%envreg2`: where a cooperative launch synchronises, high word first.
    GridWorkspace,
    /// The generic addresses of bank 0, of the parameters in it, and of `__constant__` data.
    Bank0Address,
    ParameterAddress,
    UserBankAddress,
    Multiprocessors,
    ReservedSharedBytes,
    /// Where in shared memory cooperative groups may keep what warps exchange.
    Scratch,
    /// Whether the launch named a cluster size.
    HasClusters,
    /// Cache hints for `desc[]` operands.
    Descriptor,
    /// A cluster's size, the reciprocals of that, and the grid's size in clusters.
    Clusters,
    BlocksInCluster,
}

use Field::*;

/// Where the parameters start, and the fields before them. Read off what the compiler emits for
/// each special register and address conversion.
fn layout(arch: Arch) -> (u32, &'static [(u32, Field)]) {
    #[rustfmt::skip]
    let layout: (u32, &[_]) = match arch.0 {
        ..70 => (0x20, &[(0x8, BlockSize), (0x14, GridSize)]),
        70..90 => (0x160, &[
            (0x0, BlockSize), (0xc, GridSize), (0x18, SharedWindow), (0x20, LocalWindow),
            (0x28, StackPointer), (0x2c, DynamicSharedBytes), (0x30, GridId), (0x40, Bank0Address),
            (0x50, UserBankAddress), (0x8c, GridWorkspace), (0x10c, Multiprocessors),
            (0x114, ReservedSharedBytes), (0x118, Descriptor), (SCRATCH_AFTER_DATA, Scratch),
        ]),
        90..100 => (0x210, &[
            (0x0, BlockSize), (0xc, GridSize), (0x18, SharedWindow), (0x20, LocalWindow),
            (0x28, StackPointer), (0x2c, DynamicSharedBytes), (0x30, GridId), (0x44, GridWorkspace),
            (0x6c, Scratch), (0xd0, UserBankAddress), (0x10c, Multiprocessors), (0x114, ReservedSharedBytes),
            (0x140, HasClusters), (0x144, Clusters), (0x188, BlocksInCluster), (0x198, ParameterAddress), (0x208, Descriptor),
        ]),
        100.. => (0x380, &[
            (0x120, UserBankAddress), (0x140, GridId), (0x16c, ReservedSharedBytes),
            (0x254, GridWorkspace), (0x27c, Scratch), (0x2a0, Clusters), (0x2ac, DynamicSharedBytes),
            (0x2cc, BlocksInCluster), (0x2d0, Multiprocessors), (0x2f8, LocalWindow),
            (0x348, ParameterAddress), (0x358, Descriptor), (0x360, BlockSize), (0x370, GridSize),
            (0x36c, HasClusters), (0x37c, StackPointer),
        ]),
    };
    layout
}

/// Before sm_90, the scratch area follows the kernel's own shared memory.
const SCRATCH_AFTER_DATA: u32 = 0x124;
const SCRATCH_BYTES: u32 = 288;

/// A block's shared memory. It ends with the kernel's data unless the scratch area is used, so
/// that overruns are noticed.
pub(crate) fn block_shared_bytes(
    arch: Arch,
    launch: &Launch,
    reads_bank_0: impl Fn(u32) -> bool,
) -> u32 {
    if arch < Arch::HOPPER && reads_bank_0(SCRATCH_AFTER_DATA) {
        return launch.shared_bytes().next_multiple_of(16) + SCRATCH_BYTES;
    }
    launch.shared_bytes()
}

/// Where a kernel's parameters start in bank 0.
pub fn parameter_base(arch: Arch) -> u32 {
    layout(arch).0
}

/// Fermi reads its stack pointer from `c[0x1][0x100]`.
const FERMI_STACK_POINTER: (usize, usize) = (1, 0x100);
const USER_BANK: u8 = 3;

impl Field {
    fn words(self, arch: Arch, launch: &Launch, workspace: u64) -> Vec<u32> {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        match self {
            BlockSize => launch.block.to_vec(),
            GridSize => launch.grid.to_vec(),
            SharedWindow => pair(SHARED_WINDOW),
            LocalWindow => pair(LOCAL_WINDOW),
            StackPointer => vec![launch.stack_top()],
            DynamicSharedBytes => vec![launch.dynamic_shared_bytes],
            GridId => pair(1),
            GridWorkspace => vec![(workspace >> 32) as u32, workspace as u32],
            Bank0Address => pair(PARAMETER_WINDOW),
            ParameterAddress => pair(PARAMETER_WINDOW + u64::from(parameter_base(arch))),
            UserBankAddress => pair(
                launch
                    .banks
                    .iter()
                    .find(|bank| bank.number == USER_BANK)
                    .map_or(0, |bank| bank.address),
            ),
            Multiprocessors => vec![launch.multiprocessors],
            ReservedSharedBytes => vec![if arch >= Arch::HOPPER { 1024 } else { 0 }],
            Scratch if arch >= Arch::HOPPER => vec![0],
            Scratch => vec![launch.shared_bytes().next_multiple_of(16)],
            HasClusters => vec![launch.cluster.is_some().into()],
            Descriptor => pair(0),
            Clusters => {
                // From sm_100 on, another field lies after the size.
                let gap = usize::from(arch > Arch::HOPPER);
                let size = launch.cluster.unwrap_or([1; 3]);
                let reciprocals = size.map(|blocks| reciprocal_above(blocks).to_bits());
                let clusters = launch.clusters_in_grid();
                [&size[..], &[1][..gap], &reciprocals, &[1f32.to_bits()][..gap], &clusters].concat()
            }
            BlocksInCluster => vec![launch.blocks_in_cluster()],
        }
    }
}

/// The code divides by multiplying and rounding down, so it must not be too small.
fn reciprocal_above(divisor: u32) -> f32 {
    let nearest = 1.0 / divisor as f32;
    if f64::from(nearest) * f64::from(divisor) < 1.0 { nearest.next_up() } else { nearest }
}

/// Whether a word of bank 0 is a parameter, or a field whose meaning we know.
pub(crate) fn is_known_in_bank_0(arch: Arch, offset: u32) -> bool {
    let memory = crate::Memory::new();
    let launch = Launch::new([1; 3], [1; 3], &[], &memory);
    let (parameters, fields) = layout(arch);
    let holds = |&(start, field): &(u32, Field)| {
        offset >= start && offset < start + 4 * field.words(arch, &launch, 0).len() as u32
    };
    offset >= parameters || fields.iter().any(holds)
}

impl ConstantBanks {
    pub fn new(arch: Arch, launch: &Launch, workspace: u64) -> Self {
        let (parameters, fields) = layout(arch);
        let mut bank = vec![0; parameters as usize];
        for &(start, field) in fields {
            for (at, word) in
                (start as usize..).step_by(4).zip(field.words(arch, launch, workspace))
            {
                bank[at..at + 4].copy_from_slice(&word.to_le_bytes());
            }
        }
        bank.extend(launch.parameters);
        // The compiler reads a narrow last parameter as part of a wider word.
        bank.resize(bank.len().next_multiple_of(if arch == Arch::FERMI { 4 } else { 8 }), 0);
        let mut made = vec![bank];
        if arch == Arch::FERMI {
            made.resize(FERMI_STACK_POINTER.0 + 1, vec![0; FERMI_STACK_POINTER.1]);
            made[FERMI_STACK_POINTER.0].extend(launch.stack_top().to_le_bytes());
        }
        ConstantBanks { made, loaded: launch.banks.to_vec() }
    }
}
