//! The shadow of one granule of memory: a bounded history of its accesses.
//!
//! A granule is as wide as the kernel's narrowest store, so every write covers whole granules. Of
//! each kind of access a cell keeps two, from different warps where it can. Whoever comes next
//! then differs from one of them, which is all that a missing block barrier needs to show.

use lanes::WIDTH;

use super::clocks::{Clock, IN_FLIGHT};

/// One thread's access. The default is none, and happens before everything.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    /// By its warp's clock.
    pub time: u32,
    pub instruction: u32,
    /// Counts the launch's checked blocks.
    pub block: u16,
    pub thread: u16,
    /// It writes, and what it writes may differ from what was there.
    pub changes: bool,
}

impl Record {
    pub fn warp(&self) -> usize {
        usize::from(self.thread) / WIDTH
    }

    pub fn lane(&self) -> usize {
        usize::from(self.thread) % WIDTH
    }

    pub fn shares_warp_with(&self, other: &Record) -> bool {
        (self.block, self.warp()) == (other.block, other.warp())
    }
}

/// Two accesses that nothing orders, the earlier first.
#[derive(Clone, Copy)]
pub(super) enum Conflict {
    ReadAfterWrite(Record, Record),
    WriteAfterRead(Record, Record),
    /// Of two values. It matters only once the one that stayed is read, by the third.
    WriteAfterWrite(Record, Record, Record),
}

/// The latest access, and an earlier one that does not happen before it.
#[derive(Clone, Copy, Default)]
struct Latest([Record; 2]);

#[derive(Clone, Default)]
pub(super) struct Cell {
    reads: Latest,
    stores: Latest,
    atomics: Latest,
    /// What the last store left, if that is known and no atomic has come since.
    pub value: Option<u32>,
    /// A bit for each warp that has stored that value, if unordered stores agreed on it.
    agreeing: u32,
    /// Unordered stores of two values, one of which is still here.
    clash: Option<Box<[Record; 2]>>,
    /// All that was released here.
    pub released: Option<Box<Clock>>,
    /// It was written just after a fence.
    pub is_fenced: bool,
    pub is_mbarrier: bool,
}

impl Latest {
    #[inline]
    fn unordered(&self, has_seen: &impl Fn(&Record) -> bool) -> impl Iterator<Item = Record> {
        self.0.into_iter().filter(move |record| !has_seen(record))
    }

    #[inline]
    fn add(&mut self, record: Record, has_seen: &impl Fn(&Record) -> bool) {
        let [latest, earlier] = &mut self.0;
        if has_seen(earlier) {
            *earlier = if has_seen(latest) { Record::default() } else { *latest };
        } else if !latest.shares_warp_with(&record) && !has_seen(latest) {
            *earlier = *latest;
        }
        *latest = record;
    }
}

/// Each takes whether a record happens before the new access, and tells of conflicts with it.
impl Cell {
    #[inline]
    pub fn load(
        &mut self,
        load: Record,
        has_seen: &impl Fn(&Record) -> bool,
        tell: &mut impl FnMut(Conflict),
    ) {
        self.observe(load, has_seen, tell);
        self.reads.add(load, has_seen);
    }

    #[inline]
    pub fn store(
        &mut self,
        mut store: Record,
        value: Option<u32>,
        has_seen: &impl Fn(&Record) -> bool,
        tell: &mut impl FnMut(Conflict),
    ) {
        store.changes = value.is_none() || value != self.value;
        let rival = self.stores.unordered(has_seen).next();
        match rival {
            // It repeats what another thread has stored, so nobody can tell whether it has come.
            Some(rival) if !store.changes => self.agreeing |= 1 << rival.warp() | 1 << store.warp(),
            _ => {
                self.reads
                    .unordered(has_seen)
                    .for_each(|read| tell(Conflict::WriteAfterRead(read, store)));
                let rival = rival.filter(|_| value.is_some() && self.value.is_some());
                let rival = rival.or_else(|| self.atomics.unordered(has_seen).next());
                self.clash = rival.map(|rival| Box::new([rival, store]));
                self.agreeing = 0;
            }
        }
        self.stores.add(store, has_seen);
        (self.value, self.is_mbarrier) = (value, false);
    }

    pub fn atomic(
        &mut self,
        mut atomic: Record,
        has_seen: &impl Fn(&Record) -> bool,
        tell: &mut impl FnMut(Conflict),
    ) {
        atomic.changes = true;
        self.observe(atomic, has_seen, tell);
        for read in self.reads.unordered(has_seen) {
            tell(Conflict::WriteAfterRead(read, atomic));
        }
        for earlier in self.atomics.unordered(has_seen) {
            tell(Conflict::WriteAfterRead(earlier, atomic));
        }
        self.atomics.add(atomic, has_seen);
        self.value = None;
    }

    /// The asynchronous stores of `warp` have landed by `time`.
    pub fn land(&mut self, warp: usize, time: u32) {
        for store in &mut self.stores.0 {
            if store.time == IN_FLIGHT && store.warp() == warp {
                store.time = time;
            }
        }
    }

    #[inline]
    fn observe(
        &self,
        read: Record,
        has_seen: &impl Fn(&Record) -> bool,
        tell: &mut impl FnMut(Conflict),
    ) {
        // Of stores that agree, one is enough.
        let has_seen_one = self.agreeing != 0
            && (self.agreeing >> read.warp() & 1 != 0 || self.stores.0.iter().any(has_seen));
        for write in self.stores.unordered(has_seen).filter(|_| !has_seen_one) {
            tell(Conflict::ReadAfterWrite(write, read));
        }
        for write in self.atomics.unordered(has_seen) {
            tell(Conflict::ReadAfterWrite(write, read));
        }
        if let Some(&[earlier, later]) = self.clash.as_deref() {
            tell(Conflict::WriteAfterWrite(earlier, later, read));
        }
    }
}
