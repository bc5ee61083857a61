//! What the source text says, and how the code's conditionals relate to it.
//!
//! [`outline`] reads the source. [`rules`] puts each conditional of the code on a line, and
//! [`copies`] tells which of them are one test. [`traceless`] accounts for the statements left over,
//! and [`reuse`] gives a site to those that branch on an earlier one's predicate.

mod copies;
#[cfg(test)]
mod filetests;
mod outline;
mod reuse;
mod routines;
mod rules;
mod traceless;

use std::cell::OnceCell;

use profile::{Construct, Kernel, Position, Profile};

use crate::Inside;
use crate::code::{Code, Purpose, Site};
use outline::{Outline, Remarks, Statement};
pub use reuse::part_reused;
pub use routines::is_routine;
use rules::{Facts, RULES};
pub use traceless::{Evidence, Traceless, find_traceless};

/// A profile's source files, each parsed when first needed.
pub struct Outlines<'a> {
    pub profile: &'a Profile,
    outlines: Vec<OnceCell<Option<Outline>>>,
}

/// Where a site stands in the source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribution {
    /// The user's line; failing that, the library's.
    pub position: Option<Position>,
    pub chain: Vec<Position>,
    pub construct: Option<Construct>,
    pub has_else: bool,
    /// It is a loop that steps over other lanes' items.
    pub strided: bool,
    /// What it is part of, if the user did not write it.
    pub inside: Option<Inside>,
    /// It lies in a function that the user did not write, so it belongs to whichever line calls that.
    pub in_callee: bool,
    /// Sites with the same number are copies of one test.
    pub test: usize,
}

/// One place for each site.
pub fn place_sites(
    sources: &Outlines,
    kernel: &Kernel,
    code: &Code,
    sites: &[Site],
) -> Vec<Attribution> {
    let facts = Facts::new(sources, kernel, code, sites);
    let mut places = vec![Attribution::default(); sites.len()];
    RULES.iter().for_each(|(_, rule)| rule(&facts, &mut places));
    copies::number_tests(&facts, &mut places);
    places
}

impl<'a> Outlines<'a> {
    pub fn new(profile: &'a Profile) -> Outlines<'a> {
        Outlines { profile, outlines: profile.files.iter().map(|_| OnceCell::new()).collect() }
    }

    fn outline(&self, file: usize) -> Option<&Outline> {
        self.outlines[file].get_or_init(|| Outline::of(&self.profile.files[file])).as_ref()
    }

    fn statement_at(&self, position: Position, purpose: Purpose) -> Option<&Statement> {
        self.outline(position.file)?.statement_at(position.line, purpose)
    }

    fn statements_at(&self, position: Position) -> Vec<&Statement> {
        let outline = self.outline(position.file).into_iter();
        outline.flat_map(|outline| outline.statements_at(position.line)).collect()
    }

    /// `None` where the source is not known.
    fn remarks(&self, position: Position) -> Option<&Remarks> {
        Some(self.outline(position.file)?.remarks(position.line))
    }
}

impl Attribution {
    /// Whether it is part of a division or a math function.
    pub fn is_arithmetic_routine(&self) -> bool {
        matches!(self.inside, Some(Inside::Division | Inside::MathLibrary))
    }

    fn is_loop(&self) -> bool {
        self.construct == Some(Construct::Loop)
    }

    fn is_choice(&self) -> bool {
        matches!(self.construct, Some(Construct::If | Construct::Ternary))
    }

    /// Makes it the test of a statement in `file`.
    fn give_to(&mut self, statement: &Statement, file: usize) {
        self.position = Some(Position { file, line: statement.line() });
        self.construct = Some(statement.construct);
        (self.has_else, self.strided, self.inside) = (statement.has_else, statement.strided, None);
    }

    /// Makes it a test that the user did not write. It stays on the line that called for it.
    fn disown(&mut self, inside: Inside) {
        (self.inside, self.construct) = (Some(inside), None);
    }
}
