//! Puts each conditional of the code on a line of the source.

use profile::{Construct, Kernel, Position};

use super::{Sources, library};
use crate::code::{Code, Site};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The user's line; failing that, the library's.
    pub position: Option<Position>,
    pub chain: Vec<Position>,
    pub construct: Option<Construct>,
    pub has_else: bool,
    /// What it is part of, if the user did not write it.
    pub inside: Option<String>,
    /// It lies in a function that the user did not write, so it belongs to whichever line calls that.
    pub in_callee: bool,
}

/// One place for each site.
pub fn place_sites(sources: &Sources, kernel: &Kernel, code: &Code, sites: &[Site]) -> Vec<Place> {
    let mut places: Vec<_> = sites.iter().map(|site| place(sources, kernel, code, site)).collect();
    library::mark_inlined_routines(sources, kernel, code, sites, &mut places);
    places
}

fn place(sources: &Sources, kernel: &Kernel, code: &Code, site: &Site) -> Place {
    let anchor = site.anchor(code);
    if let Some(routine) = library::routine_at(kernel, anchor) {
        let inside = Some(routine.to_owned());
        return Place {
            position: None,
            chain: Vec::new(),
            construct: None,
            has_else: false,
            inside,
            in_callee: true,
        };
    }
    let chain = mend(sources, &kernel.instructions[anchor].source);
    let file = chain.first().map(|&innermost| sources.profile.file_of(innermost));
    let mut inside = file.filter(|own| own.library).map(|own| own.name().to_owned());
    let own = sources.profile.user_position(&chain);
    let mut position = own.or(chain.first().copied());
    let mut written = None;

    // A function that returns a comparison is part of its caller's test.
    let is_used_outside = |inner: &Position| {
        site.uses.iter().any(|own| !kernel.instructions[own.instruction].source.contains(inner))
    };
    for (depth, &candidate) in chain.iter().enumerate() {
        if let Some(statement) = sources.statement_at(candidate) {
            let returned = depth == 0 || is_used_outside(&chain[depth - 1]);
            if returned || own == Some(candidate) {
                position = Some(Position { line: statement.line(), ..candidate });
            }
            if returned {
                (written, inside) = (Some(statement), None);
            }
            break;
        }
    }
    let in_callee = own.is_none() && code.function(anchor).start > 0;
    Place {
        position,
        chain,
        construct: written.map(|own| own.construct),
        has_else: written.is_some_and(|own| own.has_else),
        inside,
        in_callee,
    }
}

/// The compiler leaves out a change of position when only the file changes and the line number
/// does not, which puts a statement's test into whichever header was inlined before it.
fn mend(sources: &Sources, chain: &[Position]) -> Vec<Position> {
    if let [inner, outer, rest @ ..] = chain
        && inner.file != outer.file
        && sources.statement_at(*inner).is_none()
        && sources
            .remarks(*inner)
            .is_some_and(|own| !own.compares && !own.divides && own.calls.is_empty())
        && let meant = (Position { line: inner.line, ..*outer })
        && sources.statement_at(meant).is_some_and(|own| own.whole.contains(&outer.line))
    {
        return [&[meant], rest].concat();
    }
    chain.to_vec()
}

impl Place {
    /// Whether it is part of a division or a math function.
    pub fn is_arithmetic_routine(&self) -> bool {
        self.inside.as_deref().is_some_and(|own| [library::DIVISION, library::MATH].contains(&own))
    }
}
