//! Has Nsight Compute profile the launches that the simulator would.
//!
//! `ncu` has its own syntax of patterns, and matches only one form of a kernel's name, which it spells
//! in its own way: `void k<(int)4>(const T1 *)`. So it gets a pattern that lets through at least the
//! wanted kernels, and lanescope's own rule is applied to what it recorded.

use catalog::Filter;
use catalog::nvtx::Pattern;
use profile::{Notice, Profile, Severity};
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// From the first of these on, `ncu` may spell a name differently.
const SPELLING_DIFFERS: &str = "<>(),*&[] ";

pub struct Choice<'a> {
    filter: &'a Filter,
    name: Option<Regex>,
    translation: Translation,
    base: &'static str,
}

/// A pattern in ECMAScript's syntax.
#[derive(Default)]
struct Translation {
    text: String,
    /// Its end is left out, so it lets through other kernels too, and `ncu` cannot count launches.
    is_cut: bool,
}

impl Choice<'_> {
    pub fn new(filter: &Filter) -> Result<Choice<'_>, regex::Error> {
        let pattern = filter.kernel_name.as_deref().unwrap_or_default();
        let name = filter.kernel_name.as_deref().map(Regex::new).transpose()?;
        let is_symbol = pattern.trim_start_matches('^').starts_with("_Z") && !pattern.contains('|');
        let translation = match regex_syntax::parse(pattern) {
            Ok(parsed) if is_symbol || !pattern.contains("_Z") => translate(&parsed),
            _ => Translation::cut(""),
        };
        Ok(Choice {
            filter,
            name,
            translation,
            base: if is_symbol { "mangled" } else { "demangled" },
        })
    }

    /// Whether `ncu` ends the program after the chosen launches.
    pub fn stops_early(&self) -> bool {
        self.filter.stop_when_done && !self.translation.is_cut
    }

    pub(crate) fn options(&self) -> Vec<String> {
        let mut options = Vec::new();
        let mut add = |name: &str, value: String| options.extend([name.to_owned(), value]);
        if !self.translation.text.is_empty() {
            add("--kernel-name-base", self.base.into());
            add("--kernel-name", format!("regex:{}", self.translation.text));
        }
        if !self.translation.is_cut {
            add("--launch-skip", self.filter.launch_skip.to_string());
            if let Some(count) = self.filter.launch_count {
                add("--launch-count", count.to_string());
            }
        }
        if self.filter.wait_for_start {
            add("--profile-from-start", "off".into());
        }
        if self.stops_early() {
            add("--kill", "yes".into());
        }
        let Filter { nvtx_include, nvtx_exclude, .. } = self.filter;
        for (option, texts) in [("--nvtx-include", nvtx_include), ("--nvtx-exclude", nvtx_exclude)]
        {
            let patterns = texts.iter().flat_map(|text| Pattern::for_nsight(text));
            patterns.for_each(|pattern| add(option, pattern));
        }
        options.extend(self.filter.has_ranges().then(|| "--nvtx".into()));
        options
    }

    /// Leaves the chosen launches of those that were recorded.
    pub fn narrow(&self, profile: &mut Profile) {
        let Some(pattern) = &self.name else { return };
        let Profile { kernels, launches, notices, .. } = profile;
        let is_named = |it: &profile::Kernel| catalog::is_named(&it.name, &it.symbol, pattern);
        let (named, recorded) = (Vec::from_iter(kernels.iter().map(is_named)), launches.len());
        launches.retain(|launch| named[launch.kernel]);

        let Filter { launch_skip, launch_count, .. } = *self.filter;
        if self.translation.is_cut {
            launches.drain(..launches.len().min(launch_skip as usize));
            launches.truncate(launch_count.unwrap_or(u64::MAX) as usize);
        } else if launches.len() < recorded && (launch_skip > 0 || launch_count.is_some()) {
            let message = "Nsight Compute also counted launches that --kernel-name does not match; \
                           give more of the name, from ^ on";
            let message = message.into();
            notices.push(Notice { severity: Severity::Warning, message, instruction: None });
        }
    }
}

impl Translation {
    fn whole(text: impl Into<String>) -> Translation {
        Translation { text: text.into(), is_cut: false }
    }

    fn cut(text: impl Into<String>) -> Translation {
        Translation { text: text.into(), is_cut: true }
    }
}

fn translate(pattern: &Hir) -> Translation {
    match pattern.kind() {
        HirKind::Empty => Translation::default(),
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            match text.split_once(|character| SPELLING_DIFFERS.contains(character)) {
                Some((start, _)) => Translation::cut(escaped(start.chars())),
                None => Translation::whole(escaped(text.chars())),
            }
        }
        HirKind::Class(Class::Unicode(class)) => {
            let is_member =
                |&it: &char| class.iter().any(|range| (range.start()..=range.end()).contains(&it));
            match escaped((' '..='~').filter(is_member)) {
                _ if (' '..='~').all(|character| is_member(&character)) => Translation::whole("."),
                members if members.is_empty() => Translation::cut(""),
                members => Translation::whole(format!("[{members}]")),
            }
        }
        // A name may stand without its return type, template arguments and parameters.
        HirKind::Look(Look::Start) => Translation::whole("^(void )?"),
        HirKind::Look(Look::End) => Translation::whole("([<(].*)?$"),
        HirKind::Look(Look::WordUnicode | Look::WordAscii) => Translation::whole(r"\b"),
        HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => Translation::cut(""),
        HirKind::Capture(group) => translate(&group.sub),
        HirKind::Repetition(repetition) => match translate(&repetition.sub) {
            Translation { is_cut: true, .. } => Translation::cut(""),
            Translation { text, .. } => {
                let most = repetition.max.map(|most| most.to_string()).unwrap_or_default();
                Translation::whole(format!("({text}){{{},{most}}}", repetition.min))
            }
        },
        HirKind::Concat(parts) => {
            parts.iter().map(translate).fold(Translation::default(), |start, part| {
                if start.is_cut {
                    start
                } else {
                    Translation { text: start.text + &part.text, ..part }
                }
            })
        }
        HirKind::Alternation(branches) => {
            let branches: Vec<_> = branches.iter().map(translate).collect();
            let texts: Vec<_> = branches.iter().map(|branch| &*branch.text).collect();
            let is_cut = branches.iter().any(|branch| branch.is_cut);
            Translation { text: format!("({})", texts.join("|")), is_cut }
        }
    }
}

fn escaped(characters: impl Iterator<Item = char>) -> String {
    let escape = |character| r"\.+*?()|[]{}^$-".contains(character).then_some('\\');
    characters.flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each kernel's symbol, and its name as `ncu` spells it.
    const KERNELS: [(&str, &str); 7] = [
        ("k", "k"),
        ("_Z1kPf", "k(float *)"),
        ("_Z2k2Pf", "k2(float *)"),
        ("_Z1kILi4EEvPKi", "void k<(int)4>(const int *)"),
        ("_Z4peakIfEvPT_", "void peak<float>(T1 *)"),
        ("_ZN2ns1kEv", "ns::k()"),
        ("_ZN12_GLOBAL__N_11kEv", "<unnamed>::k()"),
    ];

    #[test]
    fn ncu_gets_every_wanted_kernel_and_no_other_where_it_counts_launches() {
        let whole =
            ["^k$", "k$", "k", "(?i)^K\\d?$", r"\Ans::k\z", "^(k2|peak)$", "^_Z1k", r"\bk\b"];
        let cut = ["^k<4>$", r"k\(float\*\)", r"^k2$|int const", "^k$|_Z2", r"\(anonymous"];
        for pattern in whole.into_iter().chain(cut) {
            let filter = Filter { kernel_name: Some(pattern.into()), ..Filter::default() };
            let Choice { name, translation, base, .. } = Choice::new(&filter).unwrap();
            assert_eq!(translation.is_cut, cut.contains(&pattern), "{pattern}");
            let translated = Regex::new(&translation.text).unwrap();
            for (symbol, spelt) in KERNELS {
                let wanted =
                    catalog::is_named(&catalog::demangle(symbol), symbol, name.as_ref().unwrap());
                let passed = translated.is_match(if base == "mangled" { symbol } else { spelt });
                assert!(passed == wanted || passed && translation.is_cut, "{pattern} on {spelt}");
            }
        }
    }
}
