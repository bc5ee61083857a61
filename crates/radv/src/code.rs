//! What the driver made of one module, and what can be counted in its listing.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Code {
    pub wave: u32,
    /// By the driver's names.
    pub statistics: Vec<(String, u64)>,
    /// Labels, and instructions after a tab.
    pub listing: Vec<String>,
}

impl Code {
    pub fn new(wave: u32, statistics: Vec<(String, u64)>, assembly: &str) -> Code {
        // A comment holds the instruction's encoding.
        let lines = assembly.lines().filter_map(|line| line.split(';').next()).map(str::trim_end);
        let listing = lines.filter(|line| !line.is_empty()).map(String::from).collect();
        Code { wave, statistics, listing }
    }

    pub fn statistic(&self, name: &str) -> Option<u64> {
        self.statistics.iter().find(|(known, _)| known == name).map(|&(_, value)| value)
    }

    /// Each instruction's mnemonic and first operand.
    fn instructions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.listing.iter().filter(|line| !line.ends_with(':')).map(|line| {
            let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
            (words.next().unwrap_or_default(), words.next().unwrap_or_default())
        })
    }

    /// Instructions that jump, or that switch lanes on and off.
    pub fn controls(&self) -> usize {
        let steers = |&(name, first): &(&str, &str)| {
            name.starts_with("s_cbranch")
                || name.starts_with("v_cmpx")
                || name.contains("saveexec")
                || name.contains("wrexec")
                || first.starts_with("exec")
        };
        self.instructions().filter(steers).count()
    }

    pub fn jumps(&self) -> i64 {
        self.instructions().filter(|(name, _)| name.starts_with("s_cbranch")).count() as i64
    }

    /// Instructions that work on each lane. RDNA 3 writes two that it issues together on one line.
    pub fn vector(&self) -> i64 {
        let width = |name: &str| match name {
            _ if name.starts_with("v_dual") => 2,
            _ => i64::from(!name.starts_with("s_")),
        };
        self.instructions().map(|(name, _)| width(name)).sum()
    }

    /// Instructions that work on the whole wave, apart from those that only schedule the others.
    pub fn scalar(&self) -> i64 {
        const SCHEDULING: [&str; 6] =
            ["s_wait", "s_delay", "s_nop", "s_clause", "s_inst_prefetch", "s_set_inst_prefetch"];
        let works = |name: &str| !SCHEDULING.iter().any(|prefix| name.starts_with(prefix));
        self.instructions().filter(|(name, _)| name.starts_with("s_") && works(name)).count() as i64
    }

    /// The labels that some jump leads back to.
    pub fn loops(&self) -> usize {
        let labels = self.listing.iter().enumerate();
        let labels = labels.filter_map(|(at, line)| Some((at, line.strip_suffix(':')?)));
        let is_target = |&(at, label): &(usize, &str)| {
            self.listing[at..].iter().any(|line| line.rsplit(' ').next() == Some(label))
        };
        labels.filter(is_target).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_counted_by_kind() {
        let assembly = "BB0:\n\ts_mov_b64 s[0:1], exec   ; be80047e\nBB1:\n\
            \tv_cmpx_lt_f32_e32 0, v2\n\ts_cbranch_execz BB7\n\ts_waitcnt vmcnt(0)\n\
            \tv_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0\n\
            BB7:\n\ts_mov_b64 exec, s[0:1]\n\ts_branch BB1\n";
        let code = Code::new(64, Vec::new(), assembly);
        assert_eq!((code.controls(), code.vector(), code.scalar(), code.loops()), (3, 3, 4, 1));
    }
}
