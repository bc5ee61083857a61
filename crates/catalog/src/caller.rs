//! Where the program was when it asked for a launch.

use profile::PythonLine;

use crate::nvtx::Ranges;

#[derive(Debug, Default)]
pub struct Caller {
    pub python: Option<PythonLine>,
    pub ranges: Ranges,
    /// An autotuner is timing a candidate.
    pub is_trial: bool,
}

impl Caller {
    /// What the profile keeps of it, if there is anything to keep.
    pub fn for_profile(&self) -> Option<Box<profile::Caller>> {
        let kept =
            profile::Caller { python: self.python.clone(), nvtx_ranges: self.ranges.names() };
        (kept != profile::Caller::default()).then(|| Box::new(kept))
    }
}
