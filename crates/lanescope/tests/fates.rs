//! What each conditional became, and the waste charged to it.

use std::fs;

use crate::sandbox::{Row, Sandbox, project_file};

const FATES: [&str; 6] = ["branch", "exit", "predicated", "select", "removed", "unknown"];

/// Profiles a program of the repository into `p.json`.
pub fn profiled(program: &str, options: &[&str]) -> Sandbox {
    let (sandbox, program) = (Sandbox::new(), project_file(program));
    sandbox.lanescope(&[&["run", "-o", "p.json"], options, &[&program]].concat()).succeeds();
    sandbox
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

pub fn of_kernel<'a>(rows: &'a [Row], kernel: &str) -> Vec<&'a Row> {
    let is_named = |row: &&Row| row["kernel"].split(['(', '<']).next() == Some(kernel);
    rows.iter().filter(is_named).collect()
}

/// The report on one kernel, with its lines joined.
pub fn report_on(sandbox: &Sandbox, choice: &[&str]) -> String {
    let report = sandbox.lanescope(&[&["report", "p.json", "--all"], choice].concat()).succeeds();
    report.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn line_of(program: &str, text: &str) -> String {
    let source = fs::read_to_string(project_file(program)).unwrap();
    (source.lines().position(|line| line.contains(text)).unwrap() + 1).to_string()
}

#[test]
fn the_textbook_cases() {
    let sandbox = profiled("corpus/basics.cu", &[]);
    let rows = sandbox.table("p.json", "conditionals");
    for (kernel, text, expected) in [
        ("last_lane_differs", "tid % 32 != 31", ["select", "2", "2", "0"]),
        ("short_guard", "x < 0.25f", ["predicated", "32", "32", "2226"]),
        ("split_by_lane", "if (i % 2)", ["branch", "32", "32", "47616"]),
        ("split_by_warp", "if ((i / 32) % 2)", ["branch", "32", "0", "0"]),
        ("early_return", "v[i] > limit) return", ["exit", "32", "16", "21070"]),
    ] {
        let line = line_of("corpus/basics.cu", text);
        let found: Vec<_> =
            of_kernel(&rows, kernel).into_iter().filter(|row| row["line"] == line).collect();
        assert_eq!(found.len(), 1, "{kernel}");
        assert_eq!(
            ["fate", "evaluated", "split", "wasted"].map(|column| &found[0][column]),
            expected,
            "{kernel}"
        );
    }
    for (launch, advice) in [
        ("0", "a select idles no lanes, so leave it alone"),
        ("3", "Lanes split by thread index every time"),
        ("7", "Lanes split by data"),
        ("9", "it is a bounds check, so leave it alone"),
        ("11", "make the block size a multiple of 32"),
        ("13", "blocks of 32x8x1"),
    ] {
        let report = report_on(&sandbox, &["--launch", launch]);
        assert!(report.contains(advice), "{report}");
    }
    assert!(!report_on(&sandbox, &["--launch", "12"]).contains("blocks of"));
}

#[test]
fn the_interleaved_reduction_is_predicated_and_not_regrouped() {
    let sandbox = profiled("corpus/cooperate.cu", &["--kernel-name", "reduce_interleaved"]);
    let line = line_of("corpus/cooperate.cu", "% (2 * ");
    let rows = sandbox.table("p.json", "conditionals");
    let fates: Vec<_> =
        rows.iter().filter(|row| row["line"] == line).map(|row| &row["fate"]).collect();
    assert!(!fates.is_empty() && fates.iter().all(|fate| *fate == "predicated"), "{fates:?}");
    assert_eq!(sandbox.column("p.json", "launches", "executed_if_regrouped"), [""]);
}

#[test]
fn each_line_has_the_fate_that_its_remark_gives() {
    const PROGRAM: &str = "crates/lanescope/tests/programs/fates.cu";
    let sandbox = profiled(PROGRAM, &[]);
    let rows = sandbox.table("p.json", "conditionals");
    for (index, line) in fs::read_to_string(project_file(PROGRAM)).unwrap().lines().enumerate() {
        let here = || rows.iter().filter(|row| number(row, "line") as usize == index + 1);
        let written =
            |fate: &&str| here().any(|row| row["inside"].is_empty() && row["fate"] == *fate);
        let inside = here().map(|row| &row["inside"]).find(|name| !name.is_empty());
        let parts = FATES.into_iter().find(written).map(String::from).into_iter();
        let found: Vec<_> = parts.chain(inside.map(|name| format!("inside {name}"))).collect();
        let found = found.join(" and ");
        let allowed = line.split_once("// is ").map_or("", |(_, remark)| remark);
        assert!(allowed.split(" or ").any(|fate| fate == found), "{found:?} at {line}");
    }
    let unused = line_of(PROGRAM, "n[i] = 1;");
    let report = report_on(&sandbox, &["--kernel-name", "chain"]);
    assert!(report.contains(&format!("the side at line {unused} never ran")), "{report}");
}

#[test]
fn waste_adds_up_and_lands_on_the_users_lines() {
    let debug = ["--nvcc-flag=-G"];
    for (program, options) in
        [("control", &[][..]), ("numeric", &[]), ("libraries", &[]), ("basics", &debug)]
    {
        let sandbox = profiled(&format!("corpus/{program}.cu"), options);
        let profile = profile::Profile::load(&sandbox.path("p.json")).unwrap();
        for summary in analysis::Analysis::new(&profile).kernels() {
            let name = &profile.kernels[summary.kernel].name;
            let charged: u64 =
                summary.conditionals.iter().map(|conditional| conditional.wasted).sum();
            assert_eq!(charged + summary.waste.partial_warps, summary.totals.idle, "{name}");
            assert_eq!(summary.waste.total(), summary.totals.idle, "{name}");
            for conditional in &summary.conditionals {
                let is_users = conditional.position.is_some_and(|at| !profile.file_of(at).library);
                assert!(is_users || program == "libraries", "{name}: {conditional:?}");
                let is_written = conditional.construct.is_some() || conditional.inside.is_some();
                let is_branch = conditional.fate == analysis::Fate::Branch;
                assert!(program != "basics" || is_written || !is_branch, "{name}: {conditional:?}");
            }
        }
    }
}

#[test]
fn each_line_gets_the_advice_that_its_remark_gives() {
    const PROGRAM: &str = "crates/lanescope/tests/programs/advice.cu";
    let sandbox = profiled(PROGRAM, &[]);
    let report = sandbox.lanescope(&["report", "p.json", "--all"]).succeeds().stdout;
    let source = fs::read_to_string(project_file(PROGRAM)).unwrap();
    let mut checked = 0;
    for (line, number) in source.lines().zip(1..) {
        let Some((_, remark)) = line.split_once("// says ") else { continue };
        let row = format!("  advice.cu:{number} ");
        let below = report.lines().skip_while(|line| !line.starts_with(&row)).skip(1);
        let said: String = below.take_while(|line| line.starts_with("      ")).collect();
        let (wanted, unwanted) = remark.split_once(" but not ").unwrap_or((remark, "\n"));
        assert!(said.contains(wanted) && !said.contains(unwanted), "{line}\n{said}");
        checked += 1;
    }
    assert_eq!(checked, 13);
}

#[test]
fn a_split_rate_is_that_of_one_test() {
    let sandbox = profiled("crates/lanescope/tests/programs/rates.cu", &[]);
    let profile = profile::Profile::load(&sandbox.path("p.json")).unwrap();
    let summaries = analysis::Analysis::new(&profile).kernels();
    let mut checked = 0;
    for line in summaries.iter().flat_map(|summary| &summary.lines) {
        let position = line.position.unwrap();
        let source = profile.file_of(position).line(position.line).unwrap_or_default();
        if let Some((_, remark)) = source.split_once("// splits ") {
            let (split, evaluated) = line.split.zip(line.evaluated).unwrap();
            assert_eq!(format!("{split} of {evaluated}"), remark, "{source}");
            checked += 1;
        }
    }
    assert_eq!(checked, 7);
}

/// Profiles two sources of one kernel into `before.json` and `after.json`.
fn before_and_after(sources: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, body) in ["before", "after"].into_iter().zip(sources) {
        let (file, profile) = (format!("{name}.cu"), format!("{name}.json"));
        let source = format!(
            "__global__ void k(float* a, int n) {{\nfloat x = a[threadIdx.x];\n{body}\na[threadIdx.x] = x;\n}}"
        );
        let words = ["kernel", &file, "-o", &profile, "--arg=f32[64]=1", "--arg=i32=8"];
        sandbox.write(&file, &source).lanescope(&words).succeeds();
    }
    sandbox
}

#[test]
fn diff_counts_conditionals_that_are_gone_or_new() {
    before_and_after([
        "#pragma unroll 1\nfor (int s = 0; s < n; s++) {\nx = x / 3.0f + a[s];\n}",
        "x += 1;\nif (threadIdx.x % 2) {\nx = x / 3.0f + a[n];\n}\nx += 2;",
    ])
    .lanescope(&["diff", "before.json", "after.json"])
    .succeeds()
    .prints("1 conditional gone, 1 conditional new");
}

#[test]
fn a_slowdown_is_blamed_on_the_line_that_grew() {
    let uneven_loop = |more| {
        format!(
            "#pragma unroll 1\nfor (int r = 0; r < threadIdx.x % 2 * 50; r++) {{\nx = x * 0.99f + 0.5f;\n{more}\n}}"
        )
    };
    let sandbox =
        before_and_after([&uneven_loop(""), &uneven_loop("x = __sinf(__sinf(__sinf(x)));")]);
    let words =
        ["check", "after.json", "--baseline=before.json", "--tolerance=0", "--max-slowdown=5"];
    let failed = sandbox.lanescope(&words).exits_with(1);
    assert!(!failed.prints("at after.cu:6").prints("up from 0").stdout.contains("for (int r"));
}
