//! The order in which the lanes of a warp run, and with whom: the rules of `docs/architecture.md`.

use sim::{Fault, FaultKind, Issue, Launch, Mask, Memory, Observer, Path, Simulator, Wait, WarpId};

#[derive(Default)]
struct Issues(Vec<(usize, Mask)>);

impl Observer for Issues {
    type Warp = ();

    fn start_warp(&mut self, _: WarpId, _: Mask) {}

    fn issue(&mut self, (): &mut (), issue: Issue) {
        self.0.push((issue.basic_block, issue.active));
    }

    fn finish_warp(&mut self, (): ()) {}
}

/// Runs one block, with the thread's index in R0. Gives the lanes of each issue of the
/// instructions that have a remark, as `remark:lanes`.
fn run(body: &str, threads: u32) -> (String, Option<Fault>) {
    let text = format!("S2R R0, SR_TID.X;\n{body}");
    let remarks: Vec<_> =
        text.lines().filter_map(|line| Some(line.split_once(';')?.1.trim())).collect();
    let (program, memory) = (crate::program(&text, Path::chosen().unwrap()), Memory::new());
    let launch = Launch::new([1; 3], [threads, 1, 1], &[], &memory);
    let outcome = Simulator::new(1).launch(&program, &launch, Issues::default);
    let mut issued = Vec::new();
    for &(basic_block, lanes) in &outcome.observers[0].0 {
        let marked = remarks[program.basic_blocks()[basic_block].instructions()]
            .iter()
            .filter(|item| !item.is_empty());
        issued.extend(marked.map(|remark| format!("{remark}:{lanes:x}")));
    }
    (issued.join(" "), outcome.fault)
}

fn order(body: &str) -> String {
    let (issued, fault) = run(body, 8);
    assert_eq!(fault, None);
    issued
}

fn if_below(limit: u32) -> String {
    order(&format!(
        "ISETP.LT.AND P0, PT, R0, {limit:#x}, PT;
        BSSY B0, `(.L_end);
        @P0 BRA `(.L_then);
        BRA `(.L_end); else
        .L_then:
        NOP; then
        .L_end:
        BSYNC B0;
        EXIT; end"
    ))
}

#[test]
fn the_smaller_side_runs_first_and_a_tie_falls_through() {
    assert_eq!(if_below(3), "then:7 else:f8 end:ff");
    assert_eq!(if_below(5), "else:e0 then:1f end:ff");
    assert_eq!(if_below(4), "else:f0 then:f end:ff");
}

#[test]
fn lanes_do_not_rejoin_by_passing_the_same_address() {
    let body = "ISETP.LT.AND P0, PT, R0, 0x2, PT;
        @P0 BRA `(.L_both);
        NOP;
        .L_both:
        EXIT; end";
    assert_eq!(order(body), "end:3 end:fc");
}

/// Halves the lanes that stay in a loop until one is left, so those that leave are always more.
fn leaving_a_loop(threads: u32) -> String {
    let body = format!(
        "MOV R1, {threads:#x};
        BSSY B0, `(.L_end);
        .L_again:
        SHF.R.U32.HI R1, RZ, 0x1, R1;
        ISETP.LT.AND P0, PT, R0, R1, PT;
        @P0 BRA `(.L_again);
        .L_end:
        BSYNC B0; join
        EXIT;"
    );
    run(&body, threads).0
}

#[test]
fn groups_that_wait_at_one_address_merge_unless_one_is_the_newest() {
    assert_eq!(leaving_a_loop(7), "join:1 join:6 join:78");
    assert_eq!(leaving_a_loop(15), "join:1 join:6 join:7ff8");
    assert_eq!(leaving_a_loop(31), "join:1 join:6 join:7ffffff8");
}

#[test]
fn an_indirect_jump_parts_the_lowest_lanes_side_from_the_rest() {
    let body = "IMNMX R2, R0, 0x5, PT;
        IMNMX R2, R2, 0x4, !PT;
        ISETP.EQ.AND P0, PT, R0, 0x7, PT;
        @P0 MOV R2, 0x6;
        LEA R2, R2, -0x40, 0x4;
        MOV R3, RZ;
        BRX R2 0x0;
        EXIT; a
        EXIT; b
        EXIT; c";
    assert_eq!(order(body), "c:80 b:60 a:1f");
}

#[test]
fn nobody_waits_for_lanes_that_broke_out_or_exited() {
    for (leaving, expected) in
        [("BREAK B0;\nBRA `(.L_out);", "after:3 end:3 end:fc"), ("EXIT;", "after:3 end:3")]
    {
        let body = format!(
            "ISETP.LT.AND P0, PT, R0, 0x2, PT;
            BSSY B0, `(.L_end);
            @P0 BRA `(.L_end);
            {leaving}
            .L_end:
            BSYNC B0;
            NOP; after
            .L_out:
            EXIT; end"
        );
        let mut issued: Vec<_> = order(&body).split(' ').map(str::to_owned).collect();
        issued.sort();
        assert_eq!(issued.join(" "), expected);
    }
}

#[test]
fn a_yield_lets_the_other_side_run() {
    let body = "ISETP.LT.AND P0, PT, R0, 0x2, PT;
        @!P0 BRA `(.L_others);
        YIELD; first
        EXIT; last
        .L_others:
        EXIT; others";
    assert_eq!(order(body), "first:3 others:fc last:3");
}

/// Lanes 0 and 1 yield twice, while 2 to 4 wait at an inner join and 5 to 7 at an outer one.
#[test]
fn when_none_is_ready_the_turn_goes_round_the_warp() {
    let body = "ISETP.GE.AND P0, PT, R0, 0x5, PT;
        ISETP.LT.AND P1, PT, R0, 0x2, PT;
        BSSY B0, `(.L_outer);
        @P0 BRA `(.L_outer);
        BSSY B1, `(.L_inner);
        @!P1 BRA `(.L_inner);
        YIELD; first
        YIELD; second
        .L_inner:
        BSYNC B1;
        NOP; inner
        .L_outer:
        BSYNC B0;
        EXIT; end";
    assert_eq!(order(body), "first:3 inner:1c end:fc second:3 inner:3 end:3");
}

/// Lane 0 runs first, but as the first side of two branches.
#[test]
fn only_a_switch_to_its_lane_moves_the_round_robin_pointer() {
    let body = "ISETP.GE.AND P0, PT, R0, 0x3, PT;
        ISETP.GE.AND P1, PT, R0, 0x1, PT;
        @P0 BRA `(.L_last);
        @P1 BRA `(.L_second);
        YIELD;
        EXIT; first
        .L_second:
        YIELD;
        EXIT; second
        .L_last:
        YIELD;
        EXIT; last";
    assert_eq!(order(body), "first:1 second:6 last:f8");
}

/// Lane 0 is blocked at B1 by lanes 4 to 7, which are ready, when lanes 1 to 3 reach B0.
#[test]
fn a_barrier_counts_lanes_that_are_blocked_at_another() {
    let body = "ISETP.GE.AND P0, PT, R0, 0x4, PT;
        ISETP.GE.AND P1, PT, R0, 0x1, PT;
        BSSY B1, `(.L_one);
        @P0 BRA `(.L_one);
        BSSY B0, `(.L_zero);
        @P1 BRA `(.L_zero);
        .L_one:
        BSYNC B1;
        EXIT; one
        .L_zero:
        BSYNC B0;
        EXIT; zero";
    assert_eq!(order(body), "zero:e one:f1");
}

#[test]
fn a_warp_sync_joins_its_lanes() {
    let body = "ISETP.LT.AND P0, PT, R0, 0x2, PT;
        @P0 BRA `(.L_both);
        NOP;
        .L_both:
        WARPSYNC.ALL; sync
        EXIT; end";
    assert_eq!(order(body), "sync:3 sync:fc end:ff");
}

#[test]
fn a_block_barrier_waits_for_every_warp_that_has_not_exited() {
    let body = "ISETP.GE.AND P0, PT, R0, 0x40, PT;
        @P0 EXIT;
        BAR.SYNC 0x0; before
        EXIT; after";
    let expected = "before:ffffffff before:ffffffff after:ffffffff after:ffffffff";
    assert_eq!(run(body, 96), (expected.into(), None));
}

#[test]
fn warps_at_different_barriers_are_a_deadlock() {
    let body = "SHF.R.U32.HI R1, RZ, 0x5, R0;\nBAR.SYNC R1;\nEXIT;";
    let FaultKind::Deadlock(waiters) = run(body, 64).1.unwrap().kind else { panic!() };
    let waits: Vec<_> = waiters.into_iter().map(|waiter| waiter.wait).collect();
    assert_eq!(waits, [0, 1].map(|id| Wait::Barrier { id, arrived: 32, expected: 64 }));
}

#[test]
fn a_warp_that_spins_on_shared_memory_gives_way_and_marks_the_launch() {
    let listing = "S2R R0, SR_TID.X;
        ISETP.GE.AND P0, PT, R0, 0x20, PT;
        @P0 STS [RZ], R0;
        .L_again:
        LDS R1, [RZ];
        ISETP.EQ.AND P0, PT, R1, RZ, PT;
        @P0 BRA `(.L_again);
        EXIT;";
    let (program, memory) = (crate::program(listing, Path::chosen().unwrap()), Memory::new());
    let launch = Launch { static_shared_bytes: 4, ..Launch::new([1; 3], [64, 1, 1], &[], &memory) };
    let outcome = Simulator::new(1).launch(&program, &launch, Issues::default);
    assert_eq!((outcome.fault, outcome.timing.is_some()), (None, true));
    assert!(outcome.observers[0].0.len() < 20);
}
