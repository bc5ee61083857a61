//! `STRONG` loads and stores: those through which threads talk, in PTX's memory model.
//!
//! Each lane's value is read or written whole, even at 16 bytes on a CPU whose vector moves may
//! tear. A load acquires and a store releases. That is more than a GPU gives without `CCTL.IVALL`
//! and `MEMBAR`, and free on x86.

use std::sync::atomic::{Ordering, fence};

use lanes::next_to_store;
use lanes::{MicroOp, Simd, lanes_of};

use super::Site;
use crate::AccessKind;
use crate::decode::{Decoder, Word};
use crate::state::State;

#[derive(Clone, Copy)]
struct Strong {
    site: Site,
    kind: AccessKind,
    registers: [Word; 8],
}

impl Site {
    /// As [`Site::load`] or [`Site::store`].
    pub fn transfer_strongly(self, d: &mut Decoder, kind: AccessKind, registers: &[Word]) {
        let registers = std::array::from_fn(|at| registers[at % registers.len()]);
        self.push_count(d, lanes::ALL);
        d.push(Strong { site: self, kind, registers });
    }
}

impl MicroOp<State> for Strong {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool {
        let Strong { site, kind, .. } = self;
        let (on, registers) = (site.lanes_on(state), &self.registers[..site.width.words()]);
        if on == 0 {
            return true;
        }
        fence(Ordering::Release);
        let outcome = match (site.locate_all(simd, state, on, *kind), kind) {
            (Some((locations, file)), AccessKind::Load) => {
                let (mut last, mut words) = (None, [0; 8]);
                for lane in lanes_of(on) {
                    // A warp that polls one word sees one value, and so stays together.
                    let location = locations.of(lane);
                    if last.replace(location) != Some(location) {
                        words = location.read();
                        words[0] = site.width.extend(words[0]);
                    }
                    for (register, &word) in registers.iter().zip(&words) {
                        file[register.0][lane] = word;
                    }
                }
                Ok(())
            }
            (Some((locations, file)), _) => {
                let (mut left, mut words) = (on, [0; 8]);
                while left != 0 {
                    let lane = next_to_store(left, registers.len());
                    left &= !(1 << lane);
                    for (word, register) in words.iter_mut().zip(registers) {
                        *word = file[register.0][lane];
                    }
                    locations.of(lane).write(&words);
                }
                Ok(())
            }
            (None, AccessKind::Load) => site.load_by_lane(state, registers),
            (None, _) => site.store_by_lane(state, registers),
        };
        fence(Ordering::Acquire);
        state.settle(outcome)
    }
}
