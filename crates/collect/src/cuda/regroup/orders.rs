//! Other orders for the sampled threads.

use std::cmp::Reverse;

use lanes::WIDTH;
use profile::{Dim3, PathClass};

use super::sample::{Column, Thread};
use crate::cuda::sampling::Sampling;

const PATH_CLASSES: f64 = 96.0;

/// Threads that took the same path, side by side.
pub fn by_signature<'a>(threads: &[Thread<'a>]) -> Vec<Thread<'a>> {
    let mut order = threads.to_vec();
    order.sort_by_cached_key(Thread::signature);
    order
}

fn same_path(a: &Thread, b: &Thread) -> bool {
    a.signature() == b.signature() && a.visits == b.visits
}

/// Those of `keys` in which threads differ, first the ones where most instructions are at stake.
pub fn by_stake(
    threads: &[Thread],
    columns: &[Column],
    keys: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let stake = |key: usize| {
        let counts = columns[key].counts;
        let mean = counts.visits as f64 / threads.len() as f64;
        let spread: f64 =
            threads.iter().map(|thread| (f64::from(thread.visits[key]) - mean).abs()).sum();
        spread.round() as u64 * counts.len as u64
    };
    let mut keys: Vec<_> = keys.map(|key| (Reverse(stake(key)), key)).collect();
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().filter(|(stake, _)| stake.0 > 0).map(|(_, key)| key).collect()
}

/// A stable sort by the visits to the columns `keys`. Neighbours on one path are moved together.
pub fn sorted<'a>(threads: &[Thread<'a>], keys: &[usize]) -> Vec<Thread<'a>> {
    let groups: Vec<_> = threads.chunk_by(same_path).collect();
    let ranks: Vec<_> =
        groups.iter().flat_map(|group| keys.iter().map(|&key| group[0].visits[key])).collect();
    let mut order: Vec<_> = (0..groups.len()).collect();
    order.sort_by_key(|&group| &ranks[group * keys.len()..][..keys.len()]);
    order.into_iter().flat_map(|group| groups[group]).copied().collect()
}

/// Each class has an equal share of the threads and the work together, so that a few long threads
/// are not lost. `threads` are in order of signature.
pub fn classes(threads: &[Thread], columns: &[Column]) -> Vec<PathClass> {
    let length = |thread: &Thread| -> u64 {
        let each = columns.iter().zip(thread.visits);
        each.map(|(column, &visits)| column.counts.len as u64 * u64::from(visits)).sum()
    };
    let mut paths: Vec<_> =
        threads.chunk_by(same_path).map(|path| (length(&path[0]), path)).collect();
    paths.sort_by_key(|(length, _)| *length);
    let work: f64 = paths.iter().map(|(length, path)| *length as f64 * path.len() as f64).sum();
    let mut before = 0.0;
    let numbered = paths.iter().enumerate().map(|(index, &(length, path))| {
        let share = path.len() as f64 * (1.0 / threads.len() as f64 + length as f64 / work) / 2.0;
        let class = ((before + share / 2.0) * PATH_CLASSES) as usize;
        before += share;
        (if paths.len() as f64 <= PATH_CLASSES { index } else { class }, path)
    });
    let numbered: Vec<_> = numbered.collect();
    let classes = numbered.chunk_by(|a, b| a.0 == b.0).map(|class| {
        let members = || class.iter().flat_map(|(_, path)| *path);
        let count = members().count();
        let median = members().nth(count / 2).unwrap_or(&class[0].1[0]);
        PathClass { threads: count as u64, visits: median.visits.to_vec() }
    });
    classes.collect()
}

/// Blocks of as many threads whose warps cover other rectangles of the sampled patches.
pub fn other_shapes(sampling: &Sampling) -> impl Iterator<Item = Dim3> {
    let [width, height, depth] = sampling.block.0;
    let patch_width = sampling.patch_width();
    let fits = move |&other: &u32| {
        other != width.min(WIDTH as u32)
            && patch_width.is_some_and(|patch| patch.is_multiple_of(other))
            && height.is_multiple_of(WIDTH as u32 / other)
            && (width * height).is_multiple_of(WIDTH as u32)
    };
    let widths = [32, 16, 8, 4].into_iter().filter(fits);
    widths.map(move |other| Dim3([other, width * height / other, depth]))
}

/// The threads in the warps of that shape, patch after patch.
pub fn tiled<'a>(threads: &[Thread<'a>], sampling: &Sampling, block: Dim3) -> Vec<Thread<'a>> {
    let [width, height] = [block.0[0], WIDTH as u32 / block.0[0]].map(u64::from);
    let mut order = threads.to_vec();
    order.sort_by_cached_key(|thread| {
        let [x, y, z] = sampling.thread_coordinates(thread.warp.id, thread.lane);
        (sampling.unit_of(thread.warp.id), z, x / width, y / height, y, x)
    });
    order
}
