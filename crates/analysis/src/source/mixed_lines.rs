//! On a line that has a statement and calls the math library, tells whose each test is by what it
//! steers.

use profile::{Construct, Kernel, Position};
use sass::Opcode;

use super::Sources;
use crate::Fate;
use crate::code::{Code, Role, Site};

/// One verdict for each of the sites at `position`. In doubt, a site is the user's.
pub fn are_math(
    sources: &Sources,
    kernel: &Kernel,
    code: &Code,
    position: Position,
    sites: &[&Site],
) -> Vec<bool> {
    let outline = sources.outline(position.file);
    let statements: Vec<_> =
        outline.iter().flat_map(|own| own.statements_at(position.line)).collect();
    let [statement] = statements[..] else { return vec![false; sites.len()] };
    if statement.construct == Construct::Loop {
        return sites.iter().map(|site| !may_count_rounds(code, site)).collect();
    }
    // The scheduler mixes a few instructions of other lines into any stretch of code.
    let leaves_the_line = |site: &&Site| {
        let controlled = site.controlled(code);
        let away =
            controlled.iter().filter(|&&at| !kernel.instructions[at].source.contains(&position));
        2 * away.count() > controlled.len()
    };
    let leaving: Vec<_> = sites.iter().map(leaves_the_line).collect();
    let has_body_elsewhere = leaving.contains(&true) && statement.whole != statement.head;
    let is_on_a_side = |site: &Site| {
        // The later parts of a compound condition lie on a side of the first.
        (!statement.compound || site.role(code) == Role::Chooses)
            && sites.iter().any(|other| other.encloses(site, code))
    };
    let each = sites.iter().zip(leaving.iter());
    each.map(|(site, leaves)| !leaves && (has_body_elsewhere || is_on_a_side(site))).collect()
}

/// Whether it ends a loop, skips one, or tests a counter for an unrolled loop's last rounds.
fn may_count_rounds(code: &Code, site: &Site) -> bool {
    let skips_a_loop =
        |branch| code.region(branch).members.iter().any(|&at| code.controls_loop(at));
    let is_integer = code.instructions[site.anchor(code)].opcode.lane_twin() == Opcode::ISETP;
    site.role(code) == Role::EndsLoop
        || site.uses.iter().any(|own| own.fate == Fate::Exit)
        || site.branches().any(skips_a_loop)
        || (is_integer && site.uses.iter().all(|own| own.fate != Fate::Select))
}
