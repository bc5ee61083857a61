//! The rules that put each conditional of the code on a line, and say whose it is.
//!
//! SASS has lines but no columns, and the compiler moves, shares and invents comparisons, so no
//! one rule is always right. The rules are passes over all sites, run in order. Each amends the
//! places that it knows better, and leaves a doubtful one as it is. `tests/listings/NAME.sass` shows
//! the code that rule `NAME` is for, and must come out wrong without it.
//!
//! A rule does not walk a branch's sides: it asks which of a sorted list lie in their [`Spans`].

mod library;
mod lines;
mod loops;
mod shapes;

use std::collections::BTreeMap;

use profile::{Kernel, Position};

use super::{Attribution, Outlines, Remarks};
use crate::code::{Code, Site, Spans};

pub type Rule = fn(&Facts, &mut [Attribution]);

pub const RULES: [(&str, Rule); 13] = [
    // Which line?
    ("comparison", lines::comparison),
    ("witness", lines::witness),
    ("enclosure", lines::enclosure),
    ("variable", lines::variable),
    // Did the user write it?
    ("subroutine", library::subroutine),
    ("shape", library::shape),
    ("routine_side", library::routine_side),
    ("routine_line", library::routine_line),
    ("math_beside_statement", library::math_beside_statement),
    // Does it carry one statement's line, and serve another?
    ("else_if", lines::else_if),
    ("odd_rounds", loops::odd_rounds),
    ("loop_entry", loops::loop_entry),
    ("loop_beside_choice", loops::loop_beside_choice),
];

/// What the rules go by.
pub struct Facts<'a> {
    pub sources: &'a Outlines<'a>,
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub sites: &'a [Site],
    /// The instructions that decide whether a loop goes round again, in order.
    latches: Vec<usize>,
}

impl<'a> Facts<'a> {
    pub fn new(
        sources: &'a Outlines,
        kernel: &'a Kernel,
        code: &'a Code,
        sites: &'a [Site],
    ) -> Self {
        let latches = (0..code.len()).filter(|&at| code.controls_loop(at)).collect();
        Facts { sources, kernel, code, sites, latches }
    }

    fn chain_of(&self, instruction: usize) -> &'a [Position] {
        &self.kernel.instructions[instruction].source
    }

    /// Those of the innermost line of a place.
    fn remarks(&self, place: &Attribution) -> Option<&'a Remarks> {
        self.sources.remarks(*place.chain.first()?)
    }

    /// The chosen sites, grouped by inline chain. Each group is in order of [`Site::start`].
    pub fn by_chain(
        &self,
        places: &[Attribution],
        chosen: impl Fn(&Attribution) -> bool,
    ) -> Vec<Vec<usize>> {
        let mut sites: Vec<_> = (0..places.len()).filter(|&site| chosen(&places[site])).collect();
        sites.sort_by_key(|&site| self.sites[site].start());
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        sites
            .into_iter()
            .for_each(|site| groups.entry(&places[site].chain).or_default().push(site));
        groups.into_values().collect()
    }

    /// The sites of a group that lie in `spans`.
    fn among(&self, group: &[usize], spans: &Spans) -> impl Iterator<Item = usize> {
        spans.pick(group, |&site| self.sites[site].start()).flatten().copied()
    }

    /// What lies on a side of any branch of a group. A branch is not on its own side.
    pub fn sides_of(&self, group: &[usize]) -> Spans {
        let branches = group.iter().flat_map(|&site| self.sites[site].branches());
        let each = branches.flat_map(|branch| {
            let sides = self.code.between(branch);
            sides.within(0..branch).chain(sides.within(branch + 1..self.code.len()))
        });
        each.collect()
    }

    fn latches_in(&self, spans: &Spans) -> impl Iterator<Item = usize> {
        spans.pick(&self.latches, |&at| at).flatten().copied()
    }
}
