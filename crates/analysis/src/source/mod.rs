//! What the source text says, and how the code's conditionals relate to it.

mod constants;
mod library;
mod mixed_lines;
mod outline;
mod placing;
mod traceless;
mod unrolling;

use std::cell::OnceCell;

use profile::{Kernel, Position, Profile};

use crate::code::Role;
use outline::{Outline, Remarks, Statement};
pub use placing::{Place, place_sites};
pub use traceless::{Evidence, Traceless, find_traceless};

/// A profile's source files, each parsed when first needed.
pub struct Sources<'a> {
    pub profile: &'a Profile,
    outlines: Vec<OnceCell<Option<Outline>>>,
}

impl<'a> Sources<'a> {
    pub fn new(profile: &'a Profile) -> Sources<'a> {
        Sources { profile, outlines: profile.files.iter().map(|_| OnceCell::new()).collect() }
    }

    fn outline(&self, file: usize) -> Option<&Outline> {
        self.outlines[file].get_or_init(|| Outline::of(&self.profile.files[file])).as_ref()
    }

    fn statement_at(&self, position: Position, role: Role) -> Option<&Statement> {
        self.outline(position.file)?.statement_at(position.line, role)
    }

    /// `None` where the source is not known.
    fn remarks(&self, position: Position) -> Option<Remarks> {
        Some(self.outline(position.file)?.remarks(position.line))
    }
}

/// Whether an instruction lies in one of the compiler's subroutines for division or mathematics.
pub fn is_routine(kernel: &Kernel, instruction: usize) -> bool {
    library::routine_at(kernel, instruction).is_some()
}
