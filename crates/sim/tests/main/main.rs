mod access_patterns;
mod between_threads;
mod lane_order;
mod random_programs;
mod traffic;
mod waiting;

use sass::{Arch, Listing};
use sim::{Linkage, Path, Program};

fn program(listing: &str, path: Path) -> Program {
    let sections = Listing::parse(listing, Arch::HOPPER).unwrap().sections;
    let program = Program::link(Arch::HOPPER, sections, &Linkage::NONE, path);
    assert_eq!(program.refusals().next(), None, "{listing}");
    program
}
