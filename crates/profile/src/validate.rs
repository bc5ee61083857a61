//! The checks that let readers index and add without fear.

use crate::{
    Accesses, Cells, Compilation, Counts, GridMap, InstructionCounts, Kernel, Launch, Profile,
    Regrouping, Samples,
};

/// The most lane slots in a whole profile, which leaves room to add and to scale to percent.
const MAX_SLOTS: u128 = 1 << 56;
const MAX_BLOCK_THREADS: u64 = 1 << 16;
/// No issue takes more sectors or wavefronts than this.
const MAX_PASSES: u128 = 256;

type Checked = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl Profile {
    /// Says what is inconsistent, if anything is.
    pub fn validate(&self) -> Result<(), String> {
        for kernel in &self.kernels {
            check_kernel(kernel, self.files.len())
                .map_err(|cause| format!("kernel {} {cause}", kernel.name))?;
        }
        let extents = self.counts.iter().enumerate().map(|(index, counts)| {
            Extent::of(counts).map_err(|cause| format!("table of counts {index} {cause}"))
        });
        let extents = extents.collect::<Result<Vec<_>, _>>()?;
        let mut slots = 0;
        for (index, launch) in self.launches.iter().chain(&self.other_width).enumerate() {
            self.check_launch(launch, &extents)
                .map_err(|cause| format!("launch {index} {cause}"))?;
            slots += extents[launch.counts].executed * u128::from(launch.wave);
            require(slots <= MAX_SLOTS, "its counts add up to more than 2^56 lane slots")?;
        }
        let is_sound = |compilation: &Compilation| {
            compilation.kernel < self.kernels.len()
                && compilation.simds.min(compilation.simd_lanes) > 0
                && compilation.conditionals.is_sorted_by_key(|known| known.instruction)
        };
        require(self.compilations.iter().all(is_sound), "it has a malformed compilation")?;
        let stray = self.notices.iter().any(|notice| notice.instruction.is_some());
        require(!stray, "a notice outside any launch refers to an instruction")
    }

    fn check_launch(&self, launch: &Launch, extents: &[Extent]) -> Checked {
        let kernel = self.kernels.get(launch.kernel).ok_or("refers to a missing kernel")?;
        let extent = extents.get(launch.counts).ok_or("refers to missing counts")?;
        let len = kernel.instructions.len();
        require(matches!(launch.wave, 32 | 64), "has a wave of neither 32 nor 64 lanes")?;
        require(launch.grid.volume() > 0 && launch.block.volume() > 0, "has no threads")?;
        require(launch.block.volume() <= MAX_BLOCK_THREADS, "has too large a block")?;
        require(u128::from(launch.warps()) <= MAX_SLOTS / 64, "has too large a grid")?;
        require(
            u128::from(launch.measured_nanoseconds.unwrap_or(0)) <= MAX_SLOTS,
            "took too long",
        )?;
        require(launch.estimate.is_none_or(|it| it.is_in_range()), "has an estimate out of range")?;
        require(extent.end <= len, "counts instructions that its kernel lacks")?;
        require(extent.lanes <= launch.wave.into(), "counts more lanes than a warp has")?;
        let inactive = extent.executed * u128::from(launch.wave) - extent.threads;
        require(extent.idle <= inactive, "charges more idle slots than it had")?;
        require(
            launch
                .pixels
                .is_none_or(|pixels| !pixels.size.contains(&0) && !pixels.tile.contains(&0)),
            "has no pixels",
        )?;
        require(
            launch.notices.iter().filter_map(|notice| notice.instruction).all(|at| at < len),
            "has a notice about a missing instruction",
        )?;
        let draw = launch.shading.as_ref().and_then(|shading| shading.draw);
        require(draw.is_none_or(|draw| !draw.size.contains(&0) && draw.quads > 0), "drew nothing")?;
        require(
            launch
                .timing_cause
                .is_none_or(|cause| cause.instruction.max(cause.write.unwrap_or(0)) < len),
            "depends on the timing of a missing instruction",
        )?;
        let mut sides = launch.shading.iter().flat_map(|shading| &shading.sides);
        require(sides.all(|side| side.instruction < len), "has sides of a missing instruction")?;
        let mut unreached = launch.shading.iter().flat_map(|shading| &shading.never_ran);
        require(
            unreached.all(|&instruction| instruction < len),
            "never ran a missing instruction",
        )?;
        launch.samples.as_deref().map_or(Ok(()), |samples| check_samples(samples, launch, len))
    }
}

fn check_kernel(kernel: &Kernel, files: usize) -> Checked {
    let len = kernel.instructions.len();
    let mut positions = kernel.instructions.iter().flat_map(|instruction| &instruction.source);
    require(positions.all(|position| position.file < files), "refers to a missing file")?;
    require(
        kernel.functions.is_sorted_by_key(|function| function.first)
            && kernel.functions.iter().all(|function| function.first < len),
        "has a misplaced function",
    )?;
    require(
        kernel.conditionals.iter().all(|conditional| conditional.instruction < len),
        "has a conditional at a missing instruction",
    )
}

/// What a table demands of the launches that use it.
#[derive(Default)]
struct Extent {
    end: usize,
    /// The narrowest warp that could have counted it.
    lanes: u64,
    executed: u128,
    threads: u128,
    idle: u128,
}

impl Extent {
    fn of(table: &Counts) -> Result<Extent, String> {
        let mut extent = Extent { idle: table.partial_warp_idle.into(), ..Extent::default() };
        for span in &table.rows {
            let counts = &span.counts;
            require(span.first >= extent.end && span.len > 0, "has rows out of order")?;
            require(span.first.max(span.len) <= u32::MAX as usize, "has too long a row")?;
            check_counts(counts)
                .map_err(|cause| format!("{cause} at instruction {}", span.first))?;
            extent.end = span.first + span.len;
            extent.lanes = extent.lanes.max(counts.threads.div_ceil(counts.executed));
            extent.executed += u128::from(counts.executed) * span.len as u128;
            extent.threads += u128::from(counts.threads) * span.len as u128;
            extent.idle += u128::from(counts.idle.unwrap_or(0)) * span.len as u128;
        }
        Ok(extent)
    }
}

fn check_counts(counts: &InstructionCounts) -> Checked {
    let known = |count: Option<u64>| u128::from(count.unwrap_or(0));
    let executed = u128::from(counts.executed);
    require(executed > 0, "has a row that never ran")?;
    require(
        counts.threads_on.max(counts.selected.unwrap_or(0)) <= counts.threads,
        "has more lanes on than active",
    )?;
    require(
        counts.memory().into_iter().all(|count| known(count) <= executed * MAX_PASSES),
        "has more memory traffic than its issues could cause",
    )?;
    let outcomes = known(counts.taken) + known(counts.not_taken) + known(counts.diverged);
    require(
        outcomes.max(known(counts.split)) <= executed
            && u128::from(counts.divergent_targets) <= executed * 64,
        "has more outcomes than issues",
    )
}

fn check_samples(samples: &Samples, launch: &Launch, len: usize) -> Checked {
    let mut steps = samples.traces.iter().flat_map(|trace| &trace.steps);
    require(
        steps.all(|step| step.len > 0 && step.first.saturating_add(step.len) <= len)
            && fits(samples.traces.iter().map(|trace| trace.skipped)),
        "has a trace of missing instructions",
    )?;
    let arrays = samples.traffic.as_ref().map_or(0, |traffic| traffic.arrays.len());
    let is_known = |row: &Accesses| row.instruction < len && row.array < arrays;
    let mut rows = samples.traffic.iter().flat_map(|traffic| &traffic.accesses);
    require(rows.all(is_known), "has traffic of a missing instruction or array")?;
    if let Some(sample) = &samples.regrouping {
        check_regrouping(sample, len, is_known)?;
    }
    samples.map.as_ref().map_or(Ok(()), |map| check_map(map, launch, len))
}

fn check_regrouping(
    sample: &Regrouping,
    len: usize,
    is_known: impl Fn(&Accesses) -> bool,
) -> Checked {
    let totals = [sample.threads, sample.executed, sample.executed_if_regrouped].into_iter();
    let classes = sample.paths.iter().map(|class| class.threads);
    let shapes = sample.shapes.iter().map(|shape| shape.executed);
    require(fits(totals.chain(classes).chain(shapes)), "has too large a sample")?;

    let blocks = &sample.basic_blocks;
    let sorted = sample.sorts.iter().filter_map(|sort| sort.rearranged.as_ref());
    let reshaped = sample.shapes.iter().filter_map(|shape| shape.rearranged.as_ref());
    require(
        blocks.iter().all(|block| block.first.saturating_add(block.len) <= len)
            && sample.paths.iter().all(|class| class.visits.len() == blocks.len())
            && sample.sorts.iter().flat_map(|sort| &sort.branches).all(|&branch| branch < len)
            && sorted.chain(reshaped).all(|other| {
                other.issues.len() == blocks.len() && other.accesses.iter().all(&is_known)
            }),
        "has a malformed sample of paths",
    )
}

fn check_map(map: &GridMap, launch: &Launch, len: usize) -> Checked {
    let cells = map.executed.len();
    let columns = [&map.executed, &map.idle, &map.diverged];
    require(
        map.warps_per_cell > 0
            && map.tile.is_none_or(|tile| !tile.contains(&0))
            && Cells::of(launch, map).count() == cells as u64
            && u128::from(map.warps_per_cell) * cells as u128 <= MAX_SLOTS
            && columns.iter().all(|column| column.len() == cells && fits(column.iter().copied()))
            && map.splits.iter().all(|split| {
                split.instruction < len && split.cells.iter().all(|&cell| (cell as usize) < cells)
            }),
        "has a malformed grid map",
    )
}

fn fits(counts: impl Iterator<Item = u64>) -> bool {
    counts.map(u128::from).sum::<u128>() <= MAX_SLOTS
}
