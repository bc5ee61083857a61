//! NVTX ranges, and the patterns of Nsight Compute's `--nvtx-include` that choose launches by them.

use std::str::FromStr;
use std::sync::Arc;

use regex::Regex;

/// CUB and Thrust put a range of this domain around each of their calls.
const LIBRARY_DOMAIN: &str = "CCCL";

#[derive(Clone, Debug)]
pub struct Range {
    /// Empty for the default domain.
    pub domain: Arc<str>,
    pub name: Arc<str>,
}

/// Those that are open on a thread, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Ranges {
    /// Between a start and an end. These hold for all threads.
    pub started: Vec<Range>,
    /// Between this thread's push and pop.
    pub pushed: Vec<Range>,
}

impl Ranges {
    /// Those of the user's own, outermost first.
    pub fn names(&self) -> Vec<String> {
        let all = self.started.iter().chain(&self.pushed);
        let of_user = all.filter(|range| &*range.domain != LIBRARY_DOMAIN);
        of_user.map(|range| range.name.to_string()).collect()
    }
}

/// A lone name matches either kind of range, where Nsight Compute takes it for a started one.
#[derive(Clone, Debug)]
pub struct Pattern {
    domain: Regex,
    /// Each of these matches a started range.
    started: Option<Vec<Regex>>,
    /// Or these match the whole stack of pushed ranges.
    pushed: Option<Vec<Step>>,
}

#[derive(Clone, Debug)]
enum Step {
    Named(Regex),
    AnyOne,
    AnyNumber,
}

impl Pattern {
    pub fn matches(&self, ranges: &Ranges) -> bool {
        let [started, pushed] = [&ranges.started, &ranges.pushed].map(|ranges| {
            let in_domain = ranges.iter().filter(|range| self.domain.is_match(&range.domain));
            Vec::from_iter(in_domain.map(|range| &*range.name))
        });
        let is_started = |wanted: &Regex| started.iter().any(|name| wanted.is_match(name));
        self.started.as_ref().is_some_and(|wanted| wanted.iter().all(is_started))
            || self.pushed.as_ref().is_some_and(|steps| fits(steps, &pushed))
    }

    /// The patterns that together mean to Nsight Compute what `text` means here.
    pub fn for_nsight(text: &str) -> Vec<String> {
        let is_lone_name =
            text.parse().is_ok_and(|it: Pattern| it.started.and(it.pushed).is_some());
        [text.to_owned()].into_iter().chain(is_lone_name.then(|| format!("{text}/"))).collect()
    }
}

fn fits(steps: &[Step], stack: &[&str]) -> bool {
    match (steps, stack) {
        ([], _) => stack.is_empty(),
        ([Step::AnyNumber, rest @ ..], _) => (0..=stack.len()).any(|at| fits(rest, &stack[at..])),
        (_, []) => false,
        ([Step::AnyOne, rest @ ..], [_, above @ ..]) => fits(rest, above),
        ([Step::Named(wanted), rest @ ..], [name, above @ ..]) => {
            wanted.is_match(name) && fits(rest, above)
        }
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        let as_regex = text.strip_prefix("regex:");
        let name = |part: &str| {
            if part.is_empty() {
                return Err("a range or a domain has no name".to_owned());
            }
            let regex = match as_regex {
                Some(_) => part.replace(ESCAPED_BRACKET, "]"),
                None => format!("^{}$", regex::escape(&unescaped(part))),
            };
            Regex::new(&regex).map_err(|error| error.to_string())
        };
        let (domain, ranges) = match split(as_regex.unwrap_or(text), '@')[..] {
            [ranges] => (Regex::new("^$").expect("it is valid"), ranges),
            [domain, ranges] => (name(domain)?, ranges),
            _ => return Err("it names more than one domain".into()),
        };

        // A regular expression that starts or ends with a bracket has a slash before that.
        let ranges = match ranges.strip_suffix("/]").filter(|_| as_regex.is_some()) {
            Some(start) => format!("{start}{ESCAPED_BRACKET}"),
            None => ranges.to_owned(),
        };
        let (is_bottom, ranges) = match ranges.strip_prefix('[') {
            Some(rest) => (true, rest),
            None => {
                (false, ranges.strip_prefix('/').filter(|_| as_regex.is_some()).unwrap_or(&ranges))
            }
        };
        let (is_top, ranges) = without_last(ranges, ']');
        let (has_slash, ranges) = without_last(ranges, '/');
        let (levels, listed) = (split(ranges, '/'), split(ranges, ','));

        let is_stack = is_bottom || is_top || has_slash || levels.len() > 1;
        let steps = levels.into_iter().map(|level| match level {
            "*" => Ok(Step::AnyNumber),
            "+" => Ok(Step::AnyOne),
            _ => name(level).map(Step::Named),
        });
        let [below, above] =
            [is_bottom, is_top].map(|is_end| (!is_end).then_some(Ok(Step::AnyNumber)));
        let pushed = (is_stack || listed.len() == 1)
            .then(|| below.into_iter().chain(steps).chain(above).collect::<Result<_, _>>());
        let started = (!is_stack).then(|| listed.into_iter().map(name).collect::<Result<_, _>>());
        Ok(Pattern { domain, started: started.transpose()?, pushed: pushed.transpose()? })
    }
}

/// Stands for a `]` that belongs to a regular expression. No argument can hold it.
const ESCAPED_BRACKET: &str = "\0";

/// At each `mark` that no backslash escapes.
fn split(text: &str, mark: char) -> Vec<&str> {
    let mut is_escaped = false;
    let parts = text.split(|letter| {
        let cuts = letter == mark && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        cuts
    });
    parts.collect()
}

/// Says whether the text ended with the mark, and takes it off.
fn without_last(text: &str, mark: char) -> (bool, &str) {
    match split(text, mark)[..] {
        [_, .., ""] => (true, &text[..text.len() - 1]),
        _ => (false, text),
    }
}

fn unescaped(text: &str) -> String {
    Vec::from_iter(text.split(r"\\").map(|part| part.replace('\\', ""))).join(r"\")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(names: &[&str]) -> Vec<Range> {
        let range = |name: &&str| {
            let (domain, name) = name.split_once(':').unwrap_or(("", name));
            Range { domain: domain.into(), name: name.into() }
        };
        names.iter().map(range).collect()
    }

    #[test]
    fn patterns_choose_by_started_ranges_or_by_the_stack() {
        let open = Ranges {
            started: ranges(&["run", "epoch 1"]),
            pushed: ranges(&["aa", "b", "lib:x[0]", "c7"]),
        };
        for (matching, other) in [
            ("aa/", "a/"),
            ("aa/b", "aa/c7"),
            ("aa/+/c7", "aa/+/b"),
            ("aa/*/b", "b/*/aa"),
            ("[aa", "[b"),
            ("c7]", "b]"),
            ("[aa/*/c7]", "[aa/b]"),
            ("b", "run/"),
            ("run", "lib@run"),
            ("epoch 1,run", "run,b"),
            (r"lib@x\[0\]", r"x\[0\]"),
            ("regex:a/", "regex:^a$/"),
            ("regex:/[a-c][0-9/]", "regex:/[a-b][0-9/]"),
            ("regex:l.b@x", "regex:x"),
        ] {
            assert!(matching.parse::<Pattern>().unwrap().matches(&open), "{matching}");
            assert!(!other.parse::<Pattern>().unwrap().matches(&open), "{other}");
        }
    }

    #[test]
    fn mistakes_are_refused() {
        for text in ["", "a//b", "a@b@c", "@a", "a,", "regex:("] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn nsight_compute_gets_a_lone_name_in_both_forms() {
        assert_eq!(Pattern::for_nsight("step"), ["step", "step/"]);
        assert_eq!(Pattern::for_nsight("step/"), ["step/"]);
        assert_eq!(Pattern::for_nsight("a,b"), ["a,b"]);
    }
}
