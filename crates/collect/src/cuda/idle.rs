//! Charges each inactive lane to the place where it parted from the lanes that are running.
//!
//! Each warp keeps a stack of its splits, each with the lanes that reached it together. An inactive
//! lane is charged to the newest split that holds both it and a running lane. Once a warp has
//! ended, its charges and the lanes that it never had add up to its inactive slots.

use lanes::{Mask, WIDTH};

use super::tally::Tally;

/// One warp's history of splits. Slots are charged when the running group changes, not per issue.
pub(super) struct IdleLanes {
    /// The lanes that the warp started with.
    lanes: Mask,
    /// The lanes that are running.
    group: Mask,
    /// Instructions that they have issued since the last charge.
    uncharged: u64,
    /// Oldest first. The newest that holds both a lane and the running group is what parted them.
    splits: Vec<Split>,
    /// Answers for lanes that a barrier, not a branch, has left behind.
    latest_split: Option<u32>,
    pub executed: u64,
    pub inactive: u64,
}

#[derive(Clone, Copy)]
struct Split {
    basic_block: u32,
    /// The lanes that reached it together.
    lanes: Mask,
}

impl IdleLanes {
    pub fn new(lanes: Mask) -> IdleLanes {
        IdleLanes {
            lanes,
            group: lanes,
            uncharged: 0,
            splits: Vec::new(),
            latest_split: None,
            executed: 0,
            inactive: 0,
        }
    }

    #[inline(always)]
    pub fn issue(&mut self, active: Mask, len: u32, tally: &mut Tally) {
        if active != self.group {
            self.charge(tally);
            self.group = active;
        }
        self.uncharged += u64::from(len);
    }

    pub fn issued(&self) -> u64 {
        self.executed + self.uncharged
    }

    /// The running group has parted at the end of `basic_block`.
    #[inline(always)]
    pub fn split(&mut self, basic_block: u32, tally: &mut Tally) {
        self.charge(tally);
        self.latest_split = Some(basic_block);
        // Lanes that leave a loop one by one need only one entry.
        let covers =
            |last: &Split| last.basic_block == basic_block && self.group & !last.lanes == 0;
        if !self.splits.last().is_some_and(covers) {
            self.splits.push(Split { basic_block, lanes: self.group });
        }
    }

    #[inline(always)]
    pub fn finish(&mut self, tally: &mut Tally) {
        self.charge(tally);
        tally.partial_warp_idle += self.executed * u64::from(self.lanes.count_zeros());
    }

    #[inline(always)]
    fn charge(&mut self, tally: &mut Tally) {
        let issued = std::mem::take(&mut self.uncharged);
        if issued == 0 {
            return;
        }
        self.executed += issued;
        self.inactive += issued * (WIDTH as u64 - u64::from(self.group.count_ones()));
        let mut unexplained = self.lanes & !self.group;
        if unexplained == 0 {
            return self.splits.clear();
        }
        let mut at = self.splits.len();
        while at > 0 {
            at -= 1;
            let split = self.splits[at];
            if split.lanes & self.group == 0 {
                continue;
            }
            let parted = split.lanes & unexplained;
            if parted == 0 {
                // Its lanes have been together since.
                if at + 1 == self.splits.len() {
                    self.splits.pop();
                } else {
                    self.splits.remove(at);
                }
                continue;
            }
            tally.basic_blocks[split.basic_block as usize].tally.idle +=
                issued * u64::from(parted.count_ones());
            unexplained &= !parted;
        }
        if unexplained != 0
            && let Some(basic_block) = self.latest_split
        {
            tally.basic_blocks[basic_block as usize].tally.idle +=
                issued * u64::from(unexplained.count_ones());
        }
    }
}
