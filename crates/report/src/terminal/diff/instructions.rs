//! Two runs of the same code, compared instruction by instruction.

use std::io;

use analysis::diff::{InstructionDifference, LaunchComparison, Outcome, Pair};
use profile::Origin;

use crate::Comparison;
use crate::terminal::screen::{BOLD, DIM, NOTABLE, PLAIN, Screen};
use crate::text::{self, counted, grouped};

impl Comparison<'_> {
    /// Lists every instruction whose counts differ.
    pub fn write_instructions(&self, screen: &mut Screen) -> io::Result<()> {
        self.write_heading(screen)?;
        let launches = self.diff.launches();
        let (mut equal, mut compared, mut differing) = (0, 0, 0);
        for launch in &launches {
            if let Outcome::Compared { instructions, differences } = &launch.outcome {
                compared += instructions;
                differing += differences.len();
                if differences.is_empty() {
                    equal += 1;
                    continue;
                }
            }
            self.write_launch(screen, launch)?;
        }
        screen.blank()?;
        let (launches, compared) =
            (counted(launches.len(), "launch"), counted(compared, "instruction"));
        let tally = format!("{equal} of {launches} identical; {differing} of {compared} differ.");
        screen.paragraph(0, BOLD, &tally)
    }

    fn write_launch(&self, screen: &mut Screen, comparison: &LaunchComparison) -> io::Result<()> {
        let (side, index) = match comparison.launches {
            Pair::Before(index) | Pair::Both(index, _) => (0, index),
            Pair::After(index) => (1, index),
        };
        let report = &self.reports[side];
        let launch = &report.profile.launches[index];
        let outcome = match &comparison.outcome {
            Outcome::Unmatched => format!("only {}", ["before", "after"][side]),
            Outcome::OtherCode => {
                "other machine code: use the same compiler, flags and --arch".into()
            }
            Outcome::Compared { instructions, differences } => {
                let sides = comparison.launches.sides().into_iter().zip(self.diff.profiles);
                let sides: Vec<_> =
                    sides.filter_map(|(at, profile)| Some(&profile.launches[*at?])).collect();
                let excuse = if sides.iter().any(|launch| launch.estimate.is_some()) {
                    ", and its counts are estimates"
                } else if sides.iter().any(|launch| launch.timing_dependent) {
                    ", and its counts depend on timing"
                } else {
                    ""
                };
                format!(
                    "{} of {} differ{excuse}",
                    differences.len(),
                    counted(*instructions, "instruction")
                )
            }
        };
        screen.blank()?;
        let title = format!("launch {index}, {}", report.short_names[launch.kernel]);
        screen.paragraph(0, BOLD, &format!("{title}: {outcome}"))?;
        let Outcome::Compared { differences, .. } = &comparison.outcome else { return Ok(()) };
        let labels = self.labels();
        for InstructionDifference { instruction, counts } in differences {
            let instruction = &report.profile.kernel_of(launch).instructions[*instruction];
            let place = report.position_of(instruction).map(|at| text::place(report.profile, at));
            let (offset, place) = (text::offset(instruction), place.unwrap_or_default());
            screen.clipped(2, &[(PLAIN, &offset), (PLAIN, &instruction.text), (DIM, &place)])?;
            let counts = counts.iter().map(|count| {
                let (before, after) = (grouped(count.before), grouped(count.after));
                format!("{} {before}{} → {after}{}", count.name, labels[0], labels[1])
            });
            screen.paragraph(10, NOTABLE, &counts.collect::<Vec<_>>().join("; "))?;
        }
        Ok(())
    }

    /// What follows each side's counts, where the two come from different places.
    fn labels(&self) -> [&'static str; 2] {
        match self.diff.profiles.map(|profile| profile.origin == Origin::Simulated) {
            [true, false] => [" simulated", " measured"],
            [false, true] => [" measured", " simulated"],
            _ => ["", ""],
        }
    }
}
