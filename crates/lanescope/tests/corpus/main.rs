//! One test for each recording in `corpus/recorded`; `corpus/README.md` explains the grades.

mod grade;
mod metrics;
mod outputs;
#[path = "../sandbox.rs"]
mod sandbox;

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use grade::{Grade, Recording, grade};
use sandbox::{Sandbox, project_file};

fn main() -> ExitCode {
    let recordings = fs::read_dir(project_file("corpus/recorded")).unwrap().flatten();
    let mut names: Vec<String> = recordings
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
        .collect();
    names.sort();
    let trials = names.into_iter().map(|name| Trial::test(name.clone(), move || compare(&name)));
    libtest_mimic::run(&Arguments::from_args(), trials.chain(outputs::trials()).collect())
        .exit_code()
}

fn recording(name: &str) -> Result<Recording, Failed> {
    Ok(serde_json::from_slice(&fs::read(project_file(&format!("corpus/recorded/{name}.json")))?)?)
}

fn compare(name: &str) -> Result<(), Failed> {
    let recording = recording(name)?;
    let (program, variant) = name.split_once('-').unwrap_or((name, ""));
    let (source, debug) = (project_file(&format!("corpus/{program}.cu")), variant == "debug");
    let mut arguments = vec!["run", "-o", "profile.json"];
    arguments.extend(debug.then_some("--nvcc-flag=-G"));
    arguments.extend((variant == "fast").then_some("--nvcc-flag=--use_fast_math"));
    arguments.push(&source);

    let sandbox = Sandbox::named(&format!("corpus-{name}"));
    outputs::expect_same(
        &sandbox.lanescope(&arguments).succeeds().stdout,
        &recording.stdout,
        name,
    )?;
    let rows = sandbox.table("profile.json", "instructions");
    let launches: Vec<_> = rows.chunk_by(|a, b| a["launch"] == b["launch"]).collect();
    assert_eq!(launches.len(), recording.launches.len(), "the number of launches");

    let excuses = fs::read_to_string(project_file("corpus/close.txt"))?;
    let excuse = |kernel: &str| {
        let mut rules = excuses.lines().map(str::split_whitespace);
        rules.find(|words| words.clone().take(2).eq([name, kernel]))?.nth(2)
    };
    let profile: serde_json::Value = serde_json::from_str(&sandbox.read("profile.json"))?;
    let metrics = metrics::of_launches(&sandbox);
    let (mut tally, mut problems) = (BTreeMap::new(), Vec::new());
    for (index, (recorded, rows)) in recording.launches.iter().zip(launches).enumerate() {
        let (grade, difference) = grade(recorded, rows, debug);
        *tally.entry(grade).or_insert(0) += 1;
        let excuse = excuse(&recorded.kernel);
        if grade == Grade::Exact && excuse.is_none() {
            problems.extend(metrics::differences(recorded, &metrics[index]));
        }
        let passes = match grade {
            Grade::Exact | Grade::Timing => true,
            Grade::Close => matches!(excuse, Some("close:" | "wrong:")),
            Grade::Wrong => {
                excuse == Some("wrong:") && profile["launches"][index]["timing_dependent"] == true
            }
        };
        if !passes {
            problems.push(format!("#{index} {}: {grade:?}; {difference}", recorded.kernel));
        }
    }
    println!("{name}: {tally:?}");
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}
