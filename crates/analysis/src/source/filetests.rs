//! Runs the listings in `tests/listings`. Each is machine code with its source, and what is expected.
//!
//! | In a listing | Means |
//! |---|---|
//! | `// 3\| text` | Line 3 of the source. `h3` is a line of the user's header |
//! | `// file: k.py` | The source's name, if not `k.cu` |
//! | `L9<3  FADD … ;` | An instruction from line 9 of a library's header, inlined at line 3 |
//! | `… ; 3 of 8` | It was issued 8 times and split 3 times, not 0 of 4 |
//! | `… ; // => 3 if` | The conditional that is met here has this line, and construct or `inside` |
//! | `// 3\| text // => split 3 of 8` | The line's counts |
//! | `// 3\| text // => removed` | The fate of a statement without a predicate of its own |
//!
//! Every conditional must be expected.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use profile::{Counts, InstructionCounts, Position, Profile};
use sass::{Arch, Listing};
use serde_json::{Value, json};

use super::{Attribution, Facts, Outlines, RULES};
use crate::code::{Code, find_sites};
use crate::{Analysis, Conditional};

/// By the index of their file.
const PREFIXES: [&str; 3] = ["", "h", "L"];

struct Filetest {
    profile: Profile,
    by_instruction: BTreeMap<usize, String>,
    by_line: BTreeMap<Position, String>,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/listings")
}

fn position(text: &str) -> Option<Position> {
    let line = text.trim_start_matches(char::is_alphabetic);
    let file = PREFIXES.iter().position(|&prefix| text.strip_suffix(line) == Some(prefix))?;
    Some(Position { file, line: line.parse().ok()? })
}

fn counts(note: &str) -> InstructionCounts {
    let (split, executed) = note.trim().split_once(" of ").unwrap_or(("0", "4"));
    let (split, executed): (u64, u64) = (split.parse().unwrap(), executed.parse().unwrap());
    InstructionCounts {
        executed,
        threads: 32 * executed,
        threads_on: 32 * executed - split,
        split: Some(split),
        diverged: Some(split),
        ..InstructionCounts::default()
    }
}

impl Filetest {
    fn read(path: &Path) -> Filetest {
        let text = fs::read_to_string(path).unwrap_or_else(|_| panic!("no {}", path.display()));
        let (mut name, mut sources, mut code) = ("k.cu", [const { Vec::new() }; 3], String::new());
        let (mut by_instruction, mut by_line) = (BTreeMap::new(), BTreeMap::new());
        let (mut chains, mut dense) = (Vec::<Vec<Position>>::new(), Vec::new());
        for line in text.lines() {
            let (line, expected) = line.split_once("// => ").unwrap_or((line, ""));
            let expected = (!expected.is_empty()).then(|| expected.to_owned());
            if let Some(comment) = line.strip_prefix("//") {
                name = comment.strip_prefix(" file: ").unwrap_or(name);
                let Some((label, source)) = comment.split_once('|') else { continue };
                let Some(at) = position(label.trim()) else { continue };
                sources[at.file].resize(at.line as usize - 1, "");
                sources[at.file].push(source);
                by_line.extend(expected.map(|expected| (at, expected)));
            } else if let Some((instruction, note)) = line.split_once(';') {
                let (chain, instruction) = instruction.split_once(' ').unwrap();
                by_instruction.extend(expected.map(|expected| (chains.len(), expected)));
                chains.push(chain.split('<').map(|frame| position(frame).unwrap()).collect());
                dense.push(counts(note));
                code += &format!("{instruction};\n");
            } else {
                code += &format!("{line}\n");
            }
        }
        let files = json!([
            { "path": name, "text": sources[0].join("\n") },
            { "path": "helpers.h", "text": sources[1].join("\n") },
            { "path": "library.h", "library": true },
        ]);
        let profile = json!({
            "origin": "simulated",
            "files": files,
            "kernels": [kernel(&code, &chains)],
            "counts": [Counts::from_iter(dense)],
            "launches": [profile::Launch::new(0, profile::Dim3([1; 3]), profile::Dim3([128, 1, 1]))],
        });
        Filetest { profile: serde_json::from_value(profile).unwrap(), by_instruction, by_line }
    }

    /// What the rules but `left_out` make of each site.
    fn places_without(&self, left_out: &str) -> Vec<Attribution> {
        let (sources, kernel) = (Outlines::new(&self.profile), &self.profile.kernels[0]);
        let code = Code::new(kernel);
        let sites = find_sites(&code);
        let facts = Facts::new(&sources, kernel, &code, &sites);
        let mut places = vec![Attribution::default(); sites.len()];
        for (_, rule) in RULES.iter().filter(|(name, _)| *name != left_out) {
            rule(&facts, &mut places);
        }
        places
    }

    /// The expectations that the listing should have had.
    fn found(&self) -> (BTreeMap<usize, String>, BTreeMap<Position, String>) {
        let summary = Analysis::new(&self.profile).launch(0);
        let (mut by_instruction, mut by_line) = (BTreeMap::new(), BTreeMap::new());
        for conditional in &summary.conditionals {
            match conditional.met_at {
                Some(at) => by_instruction.insert(at, describe(conditional)),
                None => {
                    by_line.insert(conditional.position.unwrap(), conditional.fate.name().into())
                }
            };
        }
        for line in &summary.lines {
            let position = line.position.unwrap();
            if self.by_line.get(&position).is_some_and(|expected| expected.starts_with("split")) {
                let (split, evaluated) = line.split.zip(line.evaluated).unwrap();
                by_line.insert(position, format!("split {split} of {evaluated}"));
            }
        }
        (by_instruction, by_line)
    }
}

fn kernel(code: &str, chains: &[Vec<Position>]) -> Value {
    let listing = Listing::parse(&format!(".section .text.k\n{code}"), Arch(90)).unwrap();
    let section = &listing.sections[0];
    let instructions = section.instructions.iter().zip(chains).map(|(instruction, chain)| {
        json!({ "offset": instruction.offset, "text": instruction.text, "source": chain })
    });
    let functions = section.functions.iter().map(|function| {
        json!({ "symbol": function.name, "first": function.offset / Arch(90).instruction_bytes() })
    });
    json!({
        "name": "k",
        "symbol": "k",
        "target": { "sass": 90 },
        "instructions": Vec::from_iter(instructions),
        "functions": Vec::from_iter(functions),
    })
}

fn describe(conditional: &Conditional) -> String {
    let Position { file, line } = conditional.position.unwrap();
    let what = match (&conditional.inside, conditional.construct) {
        (Some(inside), _) => format!(" inside {}", inside.name()),
        (None, Some(construct)) => format!(" {}", construct.name()),
        (None, None) => String::new(),
    };
    format!("{}{line}{what}", PREFIXES[file])
}

#[test]
fn each_listing_gives_what_it_expects() {
    let mut wrong = String::new();
    for entry in fs::read_dir(folder()).unwrap() {
        let path = entry.unwrap().path();
        let test = Filetest::read(&path);
        let (found, expected) = (test.found(), (test.by_instruction, test.by_line));
        if found != expected || expected.0.is_empty() && expected.1.is_empty() {
            wrong += &format!("{}\nexpected {expected:?}\n   found {found:?}\n", path.display());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn each_rule_has_a_listing_that_needs_it() {
    for (name, _) in RULES {
        let test = Filetest::read(&folder().join(format!("{name}.sass")));
        let [with, without] = ["", name].map(|left_out| {
            let places = test.places_without(left_out).into_iter();
            Vec::from_iter(places.map(|place| (place.position, place.construct, place.inside)))
        });
        assert_ne!(with, without, "{name}");
    }
}
