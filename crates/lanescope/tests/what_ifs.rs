//! The estimates, against times measured on a GPU and against running the rewrite.

use std::collections::HashMap;

use crate::fates::{number, of_kernel, profiled, report_on};
use crate::sandbox::{Row, Sandbox, project_file};

const PROGRAM: &str = "crates/lanescope/tests/programs/what_ifs.cu";
/// Of the H200 that the benchmarks were timed on.
const CYCLES_PER_MICROSECOND: f64 = 1980.0;

/// The largest median errors, in percent: of two estimates' ratio, and of one estimate alone.
const MEDIAN_OF_RATIOS: f64 = 5.0;
const MEDIAN_ELSEWHERE: f64 = 6.0;

struct Job {
    /// For each block.
    measured_cycles: f64,
    estimated_cycles: f64,
    speedup_as_select: Option<f64>,
}

fn times(stem: &str) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new();
    let mut times = reader.delimiter(b'\t').from_path(format!("{stem}.tsv")).unwrap();
    times.deserialize().map(Result::unwrap).collect()
}

/// Runs each job of a program in `benchmarks/cost`.
fn jobs(program: &str, blocks: u32) -> HashMap<String, Job> {
    let (sandbox, stem) = (Sandbox::new(), project_file(&format!("benchmarks/cost/{program}")));
    let arguments = [
        "run",
        "--counts-only",
        "-o",
        "p.json",
        &format!("{stem}.cu"),
        "once",
        &blocks.to_string(),
    ];
    let names = sandbox.lanescope(&arguments).succeeds().stdout;
    let times = times(&stem);
    assert!(times.iter().map(|row| &row["job"]).eq(names.lines()));

    let conditionals = sandbox.table("p.json", "conditionals");
    let mut loops = conditionals.iter().filter(|row| row["construct"] == "loop");
    assert!(loops.all(|row| row["speedup_as_select"].is_empty()));
    let each = times.iter().zip(sandbox.table("p.json", "launches")).map(|(time, launch)| {
        let ifs = conditionals
            .iter()
            .filter(|row| row["launch"] == launch["launch"] && row["construct"] == "if");
        let job = Job {
            measured_cycles: number(time, "microseconds") * CYCLES_PER_MICROSECOND
                / number(time, "blocks"),
            estimated_cycles: number(&launch, "estimated_cycles") / f64::from(blocks),
            speedup_as_select: ifs.filter_map(|row| row["speedup_as_select"].parse().ok()).next(),
        };
        (time["job"].clone(), job)
    });
    each.collect()
}

/// Asserts that half of the relative errors are within `half` percent, and nine in ten within 15%.
fn assert_close(what: &str, half: f64, pairs: impl Iterator<Item = (f64, f64)>) {
    let mut errors: Vec<_> =
        pairs.map(|(estimated, measured)| (estimated / measured - 1.0).abs()).collect();
    errors.sort_by(f64::total_cmp);
    let [median, ninth, worst] = [0.5, 0.9, 1.0]
        .map(|share| 100.0 * errors[(errors.len() as f64 * share).ceil() as usize - 1]);
    println!(
        "{what}, {} cases: median {median:.1}%, nine in ten {ninth:.1}%, worst {worst:.1}%",
        errors.len()
    );
    assert!(median <= half && ninth <= 15.0, "{what}");
}

fn check_cycles(program: &str, jobs: &HashMap<String, Job>) {
    let cycles = jobs.values().map(|job| (job.estimated_cycles, job.measured_cycles));
    assert_close(&format!("{program}: cycles"), MEDIAN_ELSEWHERE, cycles);
}

fn check_three_ways(program: &str, blocks: u32, real_branches: usize) {
    let jobs = jobs(program, blocks);
    check_cycles(program, &jobs);
    let cases = || jobs.iter().filter_map(|(name, job)| Some((name.strip_suffix(" branch")?, job)));
    let ratios = cases().flat_map(|(case, branch)| {
        ["select", "mix"].map(|way| &jobs[&format!("{case} {way}")]).map(|other| {
            (
                other.estimated_cycles / branch.estimated_cycles,
                other.measured_cycles / branch.measured_cycles,
            )
        })
    });
    assert_close(&format!("{program}: select/branch and mix/branch"), MEDIAN_OF_RATIOS, ratios);

    let speedups: Vec<_> = cases()
        .filter_map(|(case, branch)| {
            let measured = branch.measured_cycles / jobs[&format!("{case} select")].measured_cycles;
            Some((case, branch.speedup_as_select?, measured))
        })
        .collect();
    assert_eq!(speedups.len(), real_branches);
    assert_close(
        &format!("{program}: speedup_as_select"),
        MEDIAN_ELSEWHERE,
        speedups.iter().map(|&(_, estimated, measured)| (estimated, measured)),
    );
    for (case, estimated, measured) in speedups {
        let differs = measured.max(1.0 / measured) > 1.1;
        assert!(
            !differs || (estimated > 1.0) == (measured > 1.0),
            "{case}: {estimated} for {measured}"
        );
    }
}

#[test]
fn single_precision_sides_cost_what_they_do_on_a_gpu() {
    check_three_ways("pairs", 32, 17);
}

#[test]
fn integer_double_and_special_sides_cost_what_they_do_on_a_gpu() {
    check_three_ways("sides", 16, 84);
}

#[test]
fn work_that_the_model_was_not_fitted_to_costs_what_it_does_on_a_gpu() {
    check_three_ways("unseen", 8, 42);
}

#[test]
fn single_instructions_cost_what_they_do_on_a_gpu() {
    check_cycles("pipes", &jobs("pipes", 1));
}

fn assert_regrouped_like_sorted(launches: &[Row], kernel: &str) {
    let [shuffled, sorted] = of_kernel(launches, kernel)[..] else { panic!("{kernel}") };
    let (estimated, real) = (number(shuffled, "executed_if_regrouped"), number(sorted, "executed"));
    println!("{kernel}: {} regrouped to {estimated}; {real} on sorted data", shuffled["executed"]);
    assert!((estimated / real - 1.0).abs() <= 0.1, "{kernel}");
}

#[test]
fn regrouping_predicts_the_run_on_sorted_materials() {
    let sandbox = profiled("corpus/irregular.cu", &["--kernel-name", "by_material"]);
    assert_eq!(sandbox.column("p.json", "launches", "executed"), ["10048", "3630"]);
    assert_regrouped_like_sorted(&sandbox.table("p.json", "launches"), "by_material");
    let report = report_on(&sandbox, &["--launch", "0"]);
    assert!(report.contains("sort_data") && report.contains("sort_index"), "{report}");
}

#[test]
fn regrouping_and_reshaping_predict_the_rewrite() {
    let sandbox = profiled(PROGRAM, &[]);
    let launches = sandbox.table("p.json", "launches");
    for kernel in ["trip_counts", "random_rounds", "fixed_rounds"] {
        assert_regrouped_like_sorted(&launches, kernel);
    }
    let report = report_on(&sandbox, &["--kernel-name", "trip_counts"]);
    assert!(report.contains("trips in all 0-7 8-15"), "{report}");
    let report = report_on(&sandbox, &["--kernel-name", "random_rounds"]);
    assert!(report.contains("no order of threads helps"), "{report}");

    let [wide, _] = of_kernel(&launches, "stripes")[..] else { panic!() };
    let report = report_on(&sandbox, &["--launch", &wide["launch"]]);
    assert!(report.contains("block_shape"), "{report}");

    assert_eq!(of_kernel(&launches, "with_a_shuffle")[0]["executed_if_regrouped"], "");
    let report = report_on(&sandbox, &["--kernel-name", "with_a_shuffle"]);
    assert!(!report.contains("block_shape") && !report.contains("sort_"), "{report}");
}

#[test]
fn a_select_is_offered_only_across_plain_arithmetic() {
    let rows = profiled(PROGRAM, &["--kernel-name", "across"]).table("p.json", "conditionals");
    for kernel in [
        "across_a_store",
        "across_a_load",
        "across_an_atomic",
        "across_a_loop",
        "across_arithmetic",
    ] {
        let rows = of_kernel(&rows, kernel);
        assert!(rows.iter().any(|row| row["fate"] == "branch"), "{kernel}");
        let offered = rows.iter().any(|row| !row["speedup_as_select"].is_empty());
        assert_eq!(offered, kernel == "across_arithmetic", "{kernel}");
    }
}

#[test]
fn the_share_at_which_a_branch_starts_to_win_is_given() {
    let (sandbox, program) = (Sandbox::new(), project_file("benchmarks/cost/pairs.cu"));
    sandbox.lanescope(&["run", "--counts-only", "-o", "p.json", &program, "once", "1"]).succeeds();
    // The first job of nine_seven_mixed.
    let report = report_on(&sandbox, &["--launch", "15"]);
    assert!(report.contains("The branch beats a select if more than"), "{report}");
    assert!(report.contains("% of warps agree"), "{report}");
}
