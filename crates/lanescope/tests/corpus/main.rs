//! One test for each recording in `corpus/recorded`; `corpus/README.md` explains the grades.

mod excuses;
mod grade;
mod metrics;
mod outputs;
#[path = "../sandbox.rs"]
mod sandbox;
mod traffic;

use std::collections::BTreeMap;
use std::fs;
use std::process::ExitCode;

use lanes::Path;
use libtest_mimic::{Arguments, Failed, Trial};

use grade::{Grade, Recording, grade};
use sandbox::{Outcome, Sandbox, project_file};

fn main() -> ExitCode {
    let recordings = fs::read_dir(project_file("corpus/recorded")).unwrap().flatten();
    let mut names: Vec<String> = recordings
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
        .collect();
    names.sort();
    let trials =
        names.into_iter().map(|name| Trial::test(name.clone(), move || compare(&name, None)));
    // Sampled warps reach global memory the slow way, so these take the quick ones.
    let trials = trials.chain(Path::available().into_iter().map(|path| {
        Trial::test(format!("accesses::{path}"), move || compare("accesses", Some(path)))
    }));
    let mut trials: Vec<_> = trials.chain(outputs::trials()).collect();
    let tests: Vec<_> = trials.iter().map(|trial| trial.name().to_owned()).collect();
    trials.extend([
        Trial::test("each_excuse_names_a_test", move || excuses::each_names_a_test(&tests)),
        Trial::test("only_the_whole_recording_passes", outputs::only_the_whole_recording_passes),
    ]);
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn recording(name: &str) -> Result<Recording, Failed> {
    Ok(serde_json::from_slice(&fs::read(project_file(&format!("corpus/recorded/{name}.json")))?)?)
}

fn compare(name: &str, counts_only_on: Option<Path>) -> Result<(), Failed> {
    let recording = recording(name)?;
    let (program, variant) = name.split_once('-').unwrap_or((name, ""));
    let (source, debug) = (project_file(&format!("corpus/{program}.cu")), variant == "debug");
    let mut arguments = vec!["run", "-o", "profile.json"];
    arguments.extend(debug.then_some("--nvcc-flag=-G"));
    arguments.extend((variant == "fast").then_some("--nvcc-flag=--use_fast_math"));
    arguments.extend((program == "hopper").then_some("--arch=sm_90a"));
    // How far off a racing launch is must not depend on the host.
    let mut excuses = excuses::for_test(excuses::CLOSE, name);
    arguments.extend((!excuses.is_empty()).then_some("--threads=1"));
    arguments.extend(counts_only_on.map(|_| "--counts-only"));
    arguments.push(&source);

    let path = counts_only_on.map(Path::name);
    let sandbox = Sandbox::named(&format!("corpus-{name}{}", path.unwrap_or_default()));
    let mut command = sandbox.command(&arguments);
    command.envs(path.map(|path| (Path::VARIABLE, path)));
    let printed = Outcome::of(&mut command).succeeds().stdout;
    outputs::expect_recorded(&printed, &recording.stdout, 0, name)?;
    let rows = sandbox.table("profile.json", "instructions");
    let launches: Vec<_> = rows.chunk_by(|a, b| a["launch"] == b["launch"]).collect();
    assert_eq!(launches.len(), recording.launches.len(), "the number of launches");

    let profile: serde_json::Value = serde_json::from_str(&sandbox.read("profile.json"))?;
    let metrics = metrics::of_launches(&sandbox);
    let (mut tally, mut problems) = (BTreeMap::new(), Vec::new());
    for (index, (recorded, rows)) in recording.launches.iter().zip(launches).enumerate() {
        let (grade, difference) = grade(recorded, rows, debug);
        *tally.entry(grade).or_insert(0) += 1;
        let (extent, details) = match grade {
            Grade::Timing => continue,
            Grade::Exact if let Some(traffic) = traffic::difference(recorded, rows, debug) => {
                (traffic.extent, traffic.first)
            }
            Grade::Exact => match metrics::differences(recorded, &metrics[index]) {
                metrics if metrics.is_empty() => continue,
                metrics => (format!("metrics off: {}", metrics.len()), metrics.join("; ")),
            },
            Grade::Close | Grade::Wrong => (difference.extent, difference.first),
        };
        let finding = format!("{} {grade:?}, {extent}", recorded.kernel);
        let is_excusable =
            grade != Grade::Wrong || profile["launches"][index]["timing_dependent"] == true;
        match excuses.iter().position(|excuse| *excuse == finding) {
            Some(at) if is_excusable => drop(excuses.remove(at)),
            _ => problems.push(format!("#{index} {finding}: {details}")),
        }
    }
    problems.extend(
        excuses.iter().map(|excuse| format!("{} needlessly has: {excuse}", excuses::CLOSE)),
    );
    println!("{name}: {tally:?}");
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}
