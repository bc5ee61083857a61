//! Operations that spoil a result in silence.

/// All but the last are undefined unless all of a quad or a workgroup does them together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Derivative,
    ImplicitLevel,
    Barrier,
    /// The side of a blend that has a weight of 0 is infinite or NaN.
    NanInBlend,
}

impl Hazard {
    pub fn message(self, place: &str, times: u64) -> String {
        let times = if times == 1 { "once".into() } else { format!("{times} times") };
        let (what, group, remedy) = match self {
            Hazard::Derivative => ("a derivative", "quad", "Take it before the branch"),
            Hazard::ImplicitLevel => (
                "a sample with an implicit level of detail",
                "quad",
                "Sample before the branch, or give a level or gradients",
            ),
            Hazard::Barrier => ("a barrier", "wave", "Let every invocation reach it"),
            Hazard::NanInBlend => {
                return format!(
                    "{place}: a `mix` or a product gave NaN {times}, because a side with a weight \
                     of 0 was infinite or NaN. A select would leave that side out"
                );
            }
        };
        format!(
            "{place}: {what} ran {times} in a {group} that had split, \
             where its result is undefined. {remedy}"
        )
    }
}
