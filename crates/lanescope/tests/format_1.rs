//! A profile that the first release saved, with the tables that it printed.

use crate::fates::profiled;
use crate::sandbox::{Row, Sandbox, project_file};

const FOLDER: &str = "crates/lanescope/tests/recorded/format-1";

#[test]
fn it_opens_whole_with_the_new_columns_empty() {
    let (sandbox, profile) = (Sandbox::new(), project_file(&format!("{FOLDER}/profile.json")));
    for table in ["launches", "instructions", "conditionals"] {
        let mut printed =
            csv::Reader::from_path(project_file(&format!("{FOLDER}/{table}.csv"))).unwrap();
        let before: Vec<Row> = printed.deserialize().map(Result::unwrap).collect();
        let now = sandbox.table(&profile, table);
        assert_eq!(now.len(), before.len(), "{table}");
        for (now, before) in now.iter().zip(&before) {
            assert!(before.keys().all(|column| now.contains_key(column)), "{table}");
            for (column, cell) in now {
                // Its launches were all exact.
                let new = match column.as_str() {
                    "share_simulated" => "1",
                    "executed_margin" | "control_flow_efficiency_margin" => "0",
                    _ => "",
                };
                let saved = before.get(column).map_or(new, String::as_str);
                if ["estimated_cycles", "speedup_as_select"].contains(&column.as_str())
                    && !saved.is_empty()
                {
                    let ratio = cell.parse::<f64>().unwrap() / saved.parse::<f64>().unwrap();
                    assert!((0.95..1.05).contains(&ratio), "{column}: {cell} for {saved}");
                } else {
                    assert_eq!(cell, saved, "{table}: {column}");
                }
            }
        }
    }
    assert!(sandbox.table(&profile, "what_ifs").is_empty());
    sandbox.lanescope(&["report", &profile, "--all"]).succeeds().prints("if (x / 8 % 2)");
    sandbox.lanescope(&["report", &profile, "--warp"]).succeeds().prints("stripes");
    sandbox.lanescope(&["report", &profile, "--html", "page.html"]).succeeds();
}

#[test]
fn as_a_baseline_it_sees_no_slowdown_in_memory_that_it_did_not_count() {
    let baseline = project_file("crates/lanescope/tests/recorded/format-1.json");
    let sandbox = profiled("examples/divergence.cu", &[]);
    sandbox
        .lanescope(&["check", "p.json", "--baseline", &baseline, "--max-slowdown", "1"])
        .succeeds();
}
