//! What is said of a kernel as a whole.

use analysis::{HotLine, Limit, Note, Spent, Summary, Transactions};
use profile::{Compilation, TimingKind};

use super::{roughly, shader, times};
use crate::Report;
use crate::overview::TRIVIAL;

const WORST_LINES: usize = 2;

/// What a kernel is "limited by".
pub fn limit(limit: Limit) -> &'static str {
    match limit {
        Limit::Issue => "issuing instructions",
        Limit::Integer => "integer or half arithmetic",
        Limit::Double => "double precision",
        Limit::Special => "roots, sines, conversions",
        Limit::Tensor => "tensor cores",
        Limit::Barriers => "barriers",
        Limit::L1 => "L1 and shared memory",
        Limit::Texture => "texture fetches",
        Limit::Constant => "constant memory",
        Limit::L2 => "L2 bandwidth",
        Limit::Dram => "DRAM bandwidth",
        Limit::Contention => "writes to one address",
        Limit::Blocks => "starting blocks",
        Limit::Code => "fetching long code",
        Limit::LoadLatency => "latency of loads",
        Limit::InstructionLatency => "latency of arithmetic",
        Limit::SlowestWarp => "its slowest warp",
        Limit::Launch => "the cost of a launch",
    }
}

pub(super) fn note(note: Note, compilation: Option<&Compilation>) -> String {
    match note {
        Note::PartialWarps { share } => format!(
            "{} of the lane slots are idle because blocks end in a partial warp; make the block \
             size a multiple of 32.",
            roughly(share)
        ),
        Note::PartialWave { invocations, wave } => format!(
            "A workgroup of {invocations} invocations ends in a partial wave; make its size a \
             multiple of {wave}."
        ),
        Note::Quads { helpers, filled } => format!(
            "{} of the lanes that ran were helpers: they fill a quad past a triangle's edge or where \
             it is hidden, draw nothing, and do not count as idle. Quads filled {} of the waves' \
             lanes. Larger triangles improve both.",
            roughly(helpers),
            roughly(filled)
        ),
        Note::AsWritten => "These figures describe the shader as written, not a vendor's machine \
            code. Times are estimates for an NVIDIA GPU, whose driver is taken to flatten only \
            short and marked branches; --arch asks AMD's driver what it does."
            .into(),
        Note::Compiled => compilation.map(shader::compiled).unwrap_or_default(),
    }
}

impl Report<'_> {
    pub(crate) fn remarks(&self, summary: &Summary) -> Vec<String> {
        [super::coverage::remarks(self.profile, summary), self.notes(summary)].concat()
    }

    fn notes(&self, summary: &Summary) -> Vec<String> {
        let timing = summary.timing_dependent.then(|| self.timing_remark(summary));
        let compilation = self.profile.compilation_of(summary.kernel);
        summary.notes.iter().map(|&each| note(each, compilation)).chain(timing).collect()
    }

    fn timing_remark(&self, summary: &Summary) -> String {
        let launches = || summary.launches.iter().map(|&index| &self.profile.launches[index]);
        let causes = launches().filter_map(|launch| launch.timing_cause);
        let Some(cause) = causes.min_by_key(|cause| (cause.kind, cause.write.is_none())) else {
            return "Warps waited on one another, so these counts depend on timing.".to_owned();
        };
        let line = |instruction: usize| {
            let chain = &self.kernel(summary).instructions[instruction].source;
            self.located(summary, self.profile.user_position(chain), instruction).0
        };
        let place = line(cause.instruction);
        let reason = match cause.kind {
            TimingKind::Wait => format!("threads wait for one another, or try again, at {place}"),
            TimingKind::Clock => format!("the kernel reads the clock at {place}"),
            TimingKind::Atomic => {
                format!("what the atomic at {place} returns decides a branch or an address")
            }
            TimingKind::Race => format!(
                "what is read at {place} decides a branch or an address, and another warp may write it{}",
                cause.write.map(|write| format!(" at {}", line(write))).unwrap_or_default()
            ),
            TimingKind::Yield => format!("lanes yield to one another at {place}"),
        };
        let marked = launches().filter(|launch| launch.timing_dependent).count();
        match summary.launches.len() {
            all if all == marked => format!("These counts depend on timing: {reason}."),
            all => format!("The counts of {marked} of {all} launches depend on timing: {reason}."),
        }
    }
}

/// Names the lines with uncoalesced accesses, bank conflicts and spills: all of them, or the worst
/// of those that take any time to speak of.
pub fn memory_remarks(report: &Report, summary: &Summary, all: bool) -> Vec<String> {
    let most = if all { usize::MAX } else { WORST_LINES };
    let matters = |line: &&HotLine| all || !summary.has_what_ifs() || line.spent.time >= TRIVIAL;
    let named = |figure: &dyn Fn(&HotLine) -> Option<(f64, String)>| {
        let lines = summary.hot_lines.iter().filter(matters);
        let mut lines: Vec<_> = lines.filter_map(|line| Some((line, figure(line)?))).collect();
        lines.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
        let each = lines.iter().take(most).map(|(line, (_, figure))| {
            format!("{} ({figure})", report.located(summary, line.position, line.instruction).0)
        });
        let more = (lines.len() > most).then(|| format!("{} more", lines.len() - most));
        (!lines.is_empty()).then(|| each.chain(more).collect::<Vec<_>>().join(", "))
    };
    let excess = |transactions: Transactions| {
        let ratio = format!("{}×", times(transactions.excess()?));
        Some(((transactions.wasteful - transactions.needed) as f64, ratio))
    };
    let (share, whole): (&dyn Fn(Spent) -> f64, _) = if summary.has_what_ifs() {
        (&|spent| spent.time, "estimated time")
    } else {
        (&|spent| spent.instructions / summary.totals.executed as f64, "instructions")
    };
    let local = |line: &HotLine| {
        let share = share(line.in_local_memory);
        let counts = line.in_local_memory.instructions > 0.0 && (all || share >= TRIVIAL);
        counts.then(|| (share, roughly(share)))
    };
    let all_local = roughly(share(summary.hot_lines.iter().map(|line| line.in_local_memory).sum()));
    let remarks = [
        named(&|line| excess(line.sectors))
            .map(|lines| format!("Uncoalesced (sectors over those needed): {lines}.")),
        named(&|line| excess(line.wavefronts))
            .map(|lines| format!("Bank conflicts (passes over those needed): {lines}.")),
        named(&local)
            .map(|lines| format!("Spills and local arrays, {all_local} of the {whole}: {lines}.")),
    ];
    remarks.into_iter().flatten().collect()
}
