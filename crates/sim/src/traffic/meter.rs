//! One worker's totals for each instruction, kept cheaply.
//!
//! An access is reduced to its *shape*: the addresses less a multiple of what the rule repeats
//! after. An instruction mostly has one shape in every warp, so the last few shapes are kept with
//! their counts. Plain loads and stores remember more, in [`AccessPatterns`].

use lanes::{Job, Lanes, Mask, Simd, first_lane};

use super::pattern::AccessPatterns;
use super::sectors::SECTOR_BYTES;
use super::{Banking, Traffic};
use crate::Space;

const REMEMBERED: usize = 32;

/// The default counts nothing.
#[derive(Default)]
pub(crate) struct Meter {
    pub totals: Vec<Traffic>,
    recent: Box<[Shape]>,
    pub patterns: AccessPatterns,
}

/// All that decides an instruction's traffic but its addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Request {
    pub on: Mask,
    pub bytes: u8,
    pub space: Space,
    pub banking: Banking,
}

#[derive(Clone, Copy)]
struct Shape {
    offsets: Lanes,
    request: Request,
    traffic: Traffic,
}

impl Meter {
    pub fn new(instructions: usize) -> Meter {
        let request = Request { on: 0, bytes: 0, space: Space::Global, banking: Banking::Load };
        let none = Shape { offsets: Lanes::splat(0), request, traffic: Traffic::default() };
        Meter {
            totals: vec![Traffic::default(); instructions],
            recent: [none; REMEMBERED].into(),
            patterns: AccessPatterns::default(),
        }
    }

    pub fn totals(&self) -> &[Traffic] {
        &self.totals
    }

    pub fn into_totals(self) -> Vec<Traffic> {
        self.totals
    }

    /// `None` where nothing is counted.
    #[inline(always)]
    pub fn total(&mut self, instruction: u32) -> Option<&mut Traffic> {
        self.totals.get_mut(instruction as usize)
    }

    /// Counts lanes at `bases` plus `offset`, in one space and less than 2 GiB apart.
    #[inline(always)]
    pub fn count<S: Simd>(
        &mut self,
        simd: S,
        instruction: u32,
        request: Request,
        bases: &Lanes,
        offset: i32,
    ) {
        let (Some(total), Some(known)) = (
            self.totals.get_mut(instruction as usize),
            self.recent.get_mut(instruction as usize % REMEMBERED),
        ) else {
            return;
        };
        let Request { on, space, .. } = request;
        let first = bases[first_lane(on)];
        // Banks and rows of local memory only rotate when all lanes move by whole words.
        let period = if space == Space::Global { SECTOR_BYTES } else { 4 };
        let origin = first.wrapping_sub(first.wrapping_add_signed(offset) & (period - 1));
        let offsets = Lanes::from_fn(|lane| bases[lane].wrapping_sub(origin));
        let changed = simd.mask_where(|lane| offsets[lane] != known.offsets[lane]);
        if on & changed != 0 || request != known.request {
            (known.offsets, known.request) = (offsets, request);
            S::PATH.run(&mut *known);
        }
        *total += known.traffic;
    }
}

/// Works out its traffic. As a job, the rules are compiled once and not into every micro-op.
impl Job for &mut Shape {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Request { on, bytes, space, banking } = self.request;
        self.traffic = match space {
            Space::Global => Traffic::nearby(simd, &self.offsets, on, bytes.into()),
            Space::Shared => Traffic::shared(simd, &self.offsets, on, bytes.into(), banking),
            Space::Local => Traffic::local(simd, &self.offsets, on, bytes.into()),
            Space::Constant => Traffic::default(),
        };
    }
}
