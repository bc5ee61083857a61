//! What `check` found: for a person, and as annotations for GitHub Actions.

use std::io::{self, Write};
use std::path::Path;

use analysis::budget::{Breach, Violation};

use super::screen::{BAD, BOLD, DIM, PLAIN, Screen, Terminal};
use crate::Report;
use crate::text::{counted, grouped, percent, printable};

impl Report<'_> {
    /// Lists the violations in `kernels` checked kernels.
    pub fn write_violations(
        &self,
        violations: &[Violation],
        kernels: usize,
        terminal: Terminal,
        mut out: impl Write,
    ) -> io::Result<()> {
        let screen = &mut Screen::new(terminal, &mut out);
        let same_cause = |one: &Violation, next: &Violation| {
            one.summary.kernel == next.summary.kernel && one.line == next.line
        };
        for group in violations.chunk_by(same_cause) {
            for violation in group {
                screen.paragraph(0, BAD, &format!("FAIL {}", self.describe(violation)))?;
            }
            if let Violation { summary, line: Some(line), .. } = group[0] {
                let place = format!("at {}", self.place_of(summary, line));
                let source = self.text_of(summary, line);
                screen.clipped(5, &[(PLAIN, &place), (PLAIN, source)])?;
                screen.paragraph(5, DIM, &line.advice)?;
            }
        }
        let kernels = counted(kernels, "kernel");
        let tally = match violations.len() {
            0 => format!("passed: {kernels} checked"),
            count => format!("failed: {} in {kernels} checked", counted(count, "violation")),
        };
        screen.paragraph(0, BOLD, &tally)
    }

    /// Workflow commands, which name files relative to the repository at `root`.
    pub fn write_annotations(
        &self,
        violations: &[Violation],
        root: &Path,
        mut out: impl Write,
    ) -> io::Result<()> {
        for violation in violations {
            let place = violation.line.and_then(|line| line.position).map(|position| {
                let path = Path::new(&self.profile.file_of(position).path);
                // A compiler may have named it from a build folder, or through a link.
                let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                let path = real.strip_prefix(root).unwrap_or(path).to_string_lossy();
                let path = escaped(&path).replace(':', "%3A").replace(',', "%2C");
                format!("file={path},line={},", position.line)
            });
            let advice = violation.line.map_or("", |line| &line.advice);
            let message = escaped(format!("{}. {advice}", self.describe(violation)).trim_end());
            writeln!(out, "::error {}title=lanescope::{message}", place.unwrap_or_default())?;
        }
        Ok(())
    }

    fn describe(&self, violation: &Violation) -> String {
        let breach = match violation.breach {
            Breach::Below { efficiency, found, limit } => {
                format!("{} is {}, below the budget of {limit}%", efficiency.name(), percent(found))
            }
            Breach::Diverged { found, limit } => {
                format!(
                    "{} diverged, above the budget of {}",
                    counted(found, "branch"),
                    grouped(limit)
                )
            }
            Breach::Waste { found, limit } => {
                format!(
                    "one line idles {} of its slots, above the budget of {limit}%",
                    percent(found)
                )
            }
            Breach::Fell { efficiency, baseline, found } => {
                let (name, baseline, found) =
                    (efficiency.name(), percent(baseline), percent(found));
                format!("{name} regressed from {baseline} to {found}")
            }
            Breach::Slower { percent: slower, limit } => {
                format!("estimated {} slower than the baseline, above {limit}%", percent(slower))
            }
        };
        format!("{}: {breach}", self.short_names[violation.summary.kernel])
    }
}

fn escaped(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}
