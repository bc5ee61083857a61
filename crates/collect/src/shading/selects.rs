//! Branches that are counted as selects: those that a driver flattened or, with no driver to ask,
//! those that are short or marked `[flatten]`.
//!
//! The shader still runs as written, so its results cannot change. But all the blocks under such a
//! branch count as part of the block that it ends: issued each time, to all of that block's lanes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use profile::{Compilation, Form, Hint, Work};
use shader::{Branch, Loop, Program};

use crate::tally::BasicBlockTally;

/// That one select may issue, with its loops unrolled.
const MAX_BLOCKS: usize = 1 << 16;

pub(super) struct Selects {
    /// For each block that ends in a flattened branch, the blocks that are issued after it.
    sides: BTreeMap<usize, Vec<usize>>,
    /// For each block, whether it lies in such a side.
    is_inside: Vec<bool>,
    /// The branches that are flattened in every inlined copy.
    pub instructions: BTreeSet<usize>,
}

impl Selects {
    pub fn choose(program: &Program, compilation: Option<&Compilation>) -> Selects {
        let is_flattened = |branch: &Branch| match compilation {
            Some(compilation) => {
                matches!(compilation.form_of(branch.instruction), Some(Form::Select | Form::Unused))
            }
            None => branch.hint.map_or_else(|| is_short(branch), |hint| hint == Hint::Flatten),
        };
        let mut wanted = in_every_copy(program, |_, branch| is_flattened(branch));
        // A branch that has to stay in one copy stays in all, which may keep those around it too.
        loop {
            let selects = Selects::of(program, &wanted, compilation);
            if wanted.is_subset(&selects.instructions) {
                return selects;
            }
            wanted = &wanted & &selects.instructions;
        }
    }

    fn of(
        program: &Program,
        wanted: &BTreeSet<usize>,
        compilation: Option<&Compilation>,
    ) -> Selects {
        let (mut sides, mut is_inside) = (BTreeMap::new(), vec![false; program.blocks.len()]);
        let ends_counted_loop = |block| {
            program
                .loops
                .iter()
                .flat_map(|found| &found.counted)
                .any(|counted| counted.test == block)
        };
        for (head, branch) in program.branches() {
            let is_candidate =
                wanted.contains(&branch.instruction) && branch.is_pure && !is_inside[head];
            let Some(merge) = branch.merge.filter(|_| is_candidate) else { continue };
            let is_gone = |inner: &Branch| match compilation {
                Some(compilation) => compilation.form_of(inner.instruction) == Some(Form::Decided),
                // `[flatten]` takes the branches inside it along.
                None => branch.hint == Some(Hint::Flatten) && inner.hint.is_none(),
            };
            let is_straight = (head + 1..merge).all(|block| {
                program.blocks[block].branch.as_ref().is_none_or(|inner| {
                    wanted.contains(&inner.instruction)
                        || is_gone(inner)
                        || ends_counted_loop(block)
                })
            });
            let mut issued = Vec::new();
            if is_straight && unroll(&program.loops, head + 1..merge, &mut issued).is_some() {
                is_inside[head + 1..merge].fill(true);
                sides.insert(head, issued);
            }
        }
        let instructions = in_every_copy(program, |block, _| {
            sides.contains_key(&block) || is_inside[block] && !ends_counted_loop(block)
        });
        Selects { sides, is_inside, instructions }
    }

    /// The blocks that count as issued when a wave runs this one.
    pub fn issued_with(&self, block: usize) -> impl Iterator<Item = usize> {
        let sides = self.sides.get(&block).into_iter().flatten().copied();
        (!self.is_inside[block]).then_some(block).into_iter().chain(sides)
    }

    /// Whether the branch that ends a block parts no lanes.
    pub fn covers(&self, block: usize) -> bool {
        self.is_inside[block] || self.sides.contains_key(&block)
    }

    /// What counts as issued, given what ran as written. A covered branch always jumps.
    pub fn issued(&self, ran: &[BasicBlockTally]) -> Vec<BasicBlockTally> {
        let as_written = |(block, &counted)| match self.covers(block) {
            true => BasicBlockTally::default(),
            false => counted,
        };
        let mut issued: Vec<_> = ran.iter().enumerate().map(as_written).collect();
        for &head in self.sides.keys() {
            let BasicBlockTally { issues, threads, .. } = ran[head];
            let each = BasicBlockTally { issues, threads, jumps: issues, ..Default::default() };
            self.issued_with(head).for_each(|block| issued[block] += each);
        }
        issued
    }
}

fn is_short(branch: &Branch) -> bool {
    let work: Work = branch.sides.iter().flat_map(|side| &side.work).map(|&(_, work)| work).sum();
    branch.obstacle.is_none() && !branch.sides.iter().any(|side| side.has_loop) && work.is_short()
}

/// The instructions of the branches for which this holds at every block that they end.
fn in_every_copy(program: &Program, holds: impl Fn(usize, &Branch) -> bool) -> BTreeSet<usize> {
    let mut all = BTreeMap::new();
    for (block, branch) in program.branches() {
        *all.entry(branch.instruction).or_insert(true) &= holds(block, branch);
    }
    all.into_iter().filter_map(|(instruction, holds)| holds.then_some(instruction)).collect()
}

/// Lists the blocks, a loop's once for each trip. Fails at a loop that is not counted.
fn unroll(loops: &[Loop], blocks: Range<usize>, issued: &mut Vec<usize>) -> Option<()> {
    let mut block = blocks.start;
    while block < blocks.end {
        if let Ok(found) = loops.binary_search_by_key(&block, |found| *found.blocks.start()) {
            let (counted, end) = (loops[found].counted.as_ref()?, loops[found].blocks.end() + 1);
            let mut trip = vec![block];
            unroll(loops, block + 1..end, &mut trip)?;
            trip.retain(|&block| Some(block) != counted.way_out);
            if issued.len() + trip.len() * counted.trips as usize > MAX_BLOCKS {
                return None;
            }
            issued.extend(trip.repeat(counted.trips as usize));
            issued.extend((block..=counted.test).chain(counted.way_out));
            block = end;
        } else {
            issued.push(block);
            block += 1;
        }
    }
    Some(())
}
