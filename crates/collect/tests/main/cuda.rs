use catalog::Catalog;
use collect::{Checkpoints, Collector, Depth};
use profile::{Builder, InstructionCounts, NewLaunch, Sink, TraceStep};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sass::{Arch, Listing};
use sim::{Launch, Linkage, Memory, Path, Program, Simulator};

/// Launches a listing that starts with the thread's index in R0 and its block's in R1, once with
/// each number of blocks.
fn collect_each(
    body: &str,
    grids: &[u32],
    threads: u32,
    workers: usize,
    depth: Depth,
) -> Vec<NewLaunch> {
    let text = format!("S2R R0, SR_TID.X;\nS2R R1, SR_CTAID.X;\n{body}");
    let sections = Listing::parse(&text, Arch::HOPPER).unwrap().sections;
    let mut builder = Builder::default();
    let kernel = Catalog::default()
        .add_kernel(&mut builder, "k", Arch::HOPPER, &sections, |_| false)
        .unwrap();
    let program = Program::link(Arch::HOPPER, sections, &Linkage::NONE, Path::chosen().unwrap());
    let (memory, simulator) = (Memory::new(), Simulator::new(workers));
    let mut collector = Collector::new(&program, kernel, depth);
    let mut records = Vec::new();
    for &blocks in grids {
        let launch = Launch::new([blocks, 1, 1], [threads, 1, 1], &[], &memory);
        let checkpoints = Checkpoints { deadline: None, save: &drop };
        let collected = collector.launch(&simulator, &program, &launch, &checkpoints);
        assert_eq!(collected.fault, None);
        builder.add_launch(collected.record.clone()).unwrap();
        records.push(collected.record);
    }
    builder.finish().validate().unwrap();
    records
}

fn collect(body: &str, blocks: u32, threads: u32, workers: usize, depth: Depth) -> NewLaunch {
    collect_each(body, &[blocks], threads, workers, depth).remove(0)
}

fn one_warp(body: &str) -> NewLaunch {
    collect(body, 1, 32, 1, Depth::Full)
}

/// What each flow instruction that caused any was charged, in order.
fn charges(record: &NewLaunch) -> Vec<u64> {
    record.counts.iter().filter_map(|(_, counts)| counts.idle).filter(|&idle| idle > 0).collect()
}

const NESTED: &str = "
    ISETP.GE.AND P0, PT, R0, 0x8, PT;
    ISETP.GE.AND P1, PT, R0, 0x2, PT;
    BSSY B0, `(.L_end);
    @P0 BRA `(.L_else);
    @P1 BRA `(.L_join);
    NOP;
    NOP;
    BRA `(.L_join);
.L_else:
    NOP;
.L_join:
    BSYNC B0;
.L_end:
    EXIT;";

#[test]
fn a_lane_is_charged_to_the_branch_that_parted_it_from_those_running() {
    // Lanes 0 to 7 issue 1 + 4 + 1 instructions in all, and the other 24 issue 2.
    let outer = 24 * 6 + 8 * 2;
    let inner = 6 * 4 + 2;
    assert_eq!(charges(&one_warp(NESTED)), [outer, inner]);
}

#[test]
fn a_trace_shows_each_side_once_with_its_lanes() {
    let samples = one_warp(NESTED).launch.samples.unwrap();
    let active = |step: &TraceStep| (step.active, step.len);
    let steps: Vec<_> = samples.traces[0].steps.iter().map(active).collect();
    let all = 0xffff_ffff;
    assert_eq!(
        steps,
        [(all, 5), (all, 1), (0xff, 1), (0x3, 3), (0x3, 1), (0xfc, 1), (0xffff_ff00, 2), (all, 1)]
    );
}

#[test]
fn exits_and_missing_lanes_are_told_apart() {
    let body = "ISETP.LT.AND P0, PT, R0, 0x4, PT;\n@P0 EXIT;\nNOP;\nEXIT;";
    let record = collect(body, 1, 20, 1, Depth::CountsOnly);
    assert_eq!((charges(&record), record.counts.partial_warp_idle), (vec![4 * 2], 12 * 6));
    let exit = record.counts.to_dense(6)[3];
    assert_eq!((exit.diverged, exit.divergent_targets, exit.threads_on), (Some(1), 0, 4));
    assert_eq!(record.launch.samples, None);
}

#[test]
fn guards_and_selects_count_their_splits() {
    let body = "ISETP.LT.AND P0, PT, R0, 0x28, PT;\n@!P0 MOV R2, R0;\nSEL R2, R0, R1, P0;\nEXIT;";
    let record = collect(body, 1, 96, 1, Depth::Full);
    let counts = record.counts.to_dense(6);
    let all = InstructionCounts {
        executed: 3,
        threads: 96,
        threads_on: 96,
        split: Some(1),
        ..Default::default()
    };
    assert_eq!(counts[3], InstructionCounts { threads_on: 56, ..all });
    assert_eq!(counts[4], InstructionCounts { selected: Some(40), ..all });
    let map = record.launch.samples.unwrap().map.unwrap();
    assert_eq!((map.idle, &map.splits[0].cells), (vec![32, 8, 0], &vec![1]));
}

#[test]
fn samples_stay_small_however_long_or_wide_the_launch() {
    let body = "
        LOP3.LUT R0, R0, 0x3, RZ, 0xc0, !PT;
        ISETP.EQ.AND P1, PT, R1, RZ, PT;
        @P1 IADD3 R0, R0, 0x1000, RZ;
    .L_again:
        IADD3 R0, R0, -0x1, RZ;
        ISETP.GT.AND P0, PT, R0, RZ, PT;
        @P0 BRA `(.L_again);
        EXIT;";
    let samples = collect(body, 3000, 64, 2, Depth::Full).launch.samples.unwrap();
    assert_eq!(samples.traces.len(), 8);
    assert!(samples.traces[0].truncated && samples.traces[0].steps.len() == 1024);
    assert!(samples.map.unwrap().executed.len() <= 2048);
    assert!((4096..=8192).contains(&samples.regrouping.unwrap().threads));
}

/// Only block 777 splits, after a loop that is longer than a trace.
const RARE_AND_LATE: &str = "
    MOV R2, 0x1000;
.L_again:
    IADD3 R2, R2, -0x1, RZ;
    ISETP.GT.AND P0, PT, R2, RZ, PT;
    @P0 BRA `(.L_again);
    ISETP.EQ.AND P1, PT, R1, 0x309, PT;
    ISETP.LT.AND P1, PT, R0, 0x4, P1;
    @P1 BRA `(.L_end);
    NOP;
.L_end:
    EXIT;";

#[test]
fn a_rare_and_late_split_has_a_trace_on_any_number_of_threads() {
    let [alone, together] = [1, 3].map(|workers| {
        collect(RARE_AND_LATE, 1000, 32, workers, Depth::Full).launch.samples.unwrap().traces
    });
    assert_eq!(alone, together);
    let splitting = alone.iter().filter(|trace| trace.splits().next().is_some());
    let found: Vec<_> = splitting.map(|trace| (trace.block.0[0], trace.skipped)).collect();
    assert_eq!(found, [(777, 3 + 3 * 0x1000)]);
}

#[test]
fn a_later_launch_is_pictured_if_it_splits_somewhere_new() {
    let records = collect_each(RARE_AND_LATE, &[1, 1, 1, 1, 1, 2, 778, 778], 32, 2, Depth::Full);
    let has_map = |record: &NewLaunch| record.launch.samples.iter().any(|it| it.map.is_some());
    let pictured: Vec<_> = records.iter().map(has_map).collect();
    assert_eq!(pictured, [true, true, true, true, false, false, true, false]);
}

#[derive(Clone, Debug)]
enum Statement {
    Work,
    Leave(u8),
    If(u8, Vec<Statement>, Vec<Statement>),
    Loop(u8, Vec<Statement>),
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let simple =
        prop_oneof![4 => Just(Statement::Work), 1 => any::<u8>().prop_map(Statement::Leave)];
    let any_one = simple.prop_recursive(3, 12, 3, |inner| {
        let block = || prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![
            (any::<u8>(), block(), block())
                .prop_map(|(bits, yes, no)| Statement::If(bits, yes, no)),
            (any::<u8>(), block()).prop_map(|(bits, body)| Statement::Loop(bits, body)),
        ]
    });
    prop::collection::vec(any_one, 1..4)
}

fn assemble(block: &[Statement], depth: usize, text: &mut String) {
    let test =
        |bits| format!("IMAD R2, R0, 0x35, R1;\nLOP3.LUT P0, RZ, R2, {bits:#x}, RZ, 0xc0, !PT;\n");
    for statement in block {
        let (label, counter) = (format!(".L_{}", text.len()), format!("R{}", 4 + depth));
        match statement {
            Statement::Work => *text += &(test(1) + "@P0 IADD3 R1, R1, 0x1, RZ;\n"),
            Statement::Leave(bits) => *text += &(test(*bits) + "@!P0 EXIT;\n"),
            Statement::If(bits, yes, no) => {
                *text += &format!(
                    "{}BSSY B{depth}, `({label}_end);\n@P0 BRA `({label}_else);\n",
                    test(*bits)
                );
                assemble(yes, depth + 1, text);
                *text += &format!("BRA `({label}_join);\n{label}_else:\n");
                assemble(no, depth + 1, text);
                *text += &format!("{label}_join:\nBSYNC B{depth};\n{label}_end:\nNOP;\n");
            }
            Statement::Loop(bits, body) => {
                *text += &format!("LOP3.LUT {counter}, R0, {:#x}, RZ, 0xc0, !PT;\n", bits & 3);
                *text += &format!("BSSY B{depth}, `({label}_end);\n{label}:\n");
                assemble(body, depth + 1, text);
                *text += &format!(
                    "IADD3 {counter}, {counter}, -0x1, RZ;\nISETP.GE.AND P0, PT, {counter}, RZ, PT;\n"
                );
                *text += &format!("@P0 BRA `({label});\nBSYNC B{depth};\n{label}_end:\nNOP;\n");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_idle_slot_is_charged_once_on_any_number_of_threads(program in statements(), threads in 1..100u32) {
        let mut body = String::new();
        assemble(&program, 0, &mut body);
        body += "EXIT;";
        let record = collect(&body, 40, threads, 1, Depth::Full);
        let sum = |part: fn(&InstructionCounts) -> u64| record.counts.iter().map(|(_, counts)| part(counts)).sum::<u64>();
        let inactive = sum(|counts| 32 * counts.executed - counts.threads);
        prop_assert_eq!(sum(|counts| counts.idle.unwrap_or(0)) + record.counts.partial_warp_idle, inactive);

        let map = record.launch.samples.as_ref().unwrap().map.as_ref().unwrap();
        let predicated_off = sum(|counts| if counts.taken.is_some() { 0 } else { counts.threads - counts.threads_on });
        prop_assert_eq!(map.idle.iter().sum::<u64>(), inactive + predicated_off);
        prop_assert_eq!(map.executed.iter().sum::<u64>(), sum(|counts| counts.executed));

        let parallel = collect(&body, 40, threads, 3, Depth::Full);
        prop_assert_eq!((&parallel.counts, &parallel.launch), (&record.counts, &record.launch));
        prop_assert_eq!(&collect(&body, 40, threads, 1, Depth::CountsOnly).counts, &record.counts);
    }
}
