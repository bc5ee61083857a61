//! Launches that wait for the host and for one another.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;

use sim::{FaultKind, Launch, Memory, Outside, Path, Program, Simulator};

/// Waits for the buffer's first word, for as many cycles as the second says, and copies it to the
/// third.
const AWAIT: &str = "LDC.64 R2, c[0x0][0x210];
    LDG.E R6, [R2.64+0x4];
    .L_wait:
    LDG.E.STRONG.SYS R0, [R2.64];
    CS2R R4, SR_CLOCKLO;
    ISETP.LT.U32.OR P0, PT, R4, R6, !PT;
    ISETP.EQ.OR P0, PT, R6, RZ, P0;
    ISETP.EQ.AND P0, PT, R0, RZ, P0;
    @P0 BRA `(.L_wait);
    STG.E [R2.64+0x8], R0;
    EXIT;";

/// Works for a while, and then sets the first word.
const RELEASE: &str = "LDC.64 R2, c[0x0][0x210];
    MOV R0, RZ;
    .L_work:
    IADD3 R0, R0, 0x1, RZ;
    ISETP.LT.AND P0, PT, R0, 0x8000, PT;
    @P0 BRA `(.L_work);
    STG.E.STRONG.SYS [R2.64], R0;
    EXIT;";

struct Gate {
    memory: Memory,
    parameters: [u8; 8],
}

impl Gate {
    /// Zero cycles mean no limit.
    fn new(cycles: u32) -> Gate {
        let mut memory = Memory::new();
        let buffer = memory.allocate(12).unwrap();
        assert!(memory.write(buffer + 4, &cycles.to_le_bytes()));
        Gate { memory, parameters: buffer.to_le_bytes() }
    }

    fn launch<'a>(&'a self, blocks: u32, outside: &'a (dyn Fn() -> Outside + Sync)) -> Launch<'a> {
        Launch {
            outside,
            ..Launch::new([blocks, 1, 1], [32, 1, 1], &self.parameters, &self.memory)
        }
    }

    fn open(&self) {
        assert!(self.memory.write(u64::from_le_bytes(self.parameters), &[1]));
    }

    fn was_passed(&self) -> bool {
        let mut seen = [0; 4];
        assert!(self.memory.read(u64::from_le_bytes(self.parameters) + 8, &mut seen));
        seen != [0; 4]
    }
}

fn program(listing: &str) -> Program {
    crate::program(listing, Path::chosen().unwrap())
}

#[test]
fn the_clock_is_held_while_the_device_works() {
    let (gate, asked) = (Gate::new(20_000), AtomicU32::new(0));
    let outside = || {
        if asked.fetch_add(1, Relaxed) == 40 {
            gate.open();
        }
        Outside::DeviceWorks
    };
    let outcome = Simulator::new(1).launch(&program(AWAIT), &gate.launch(1, &outside), || ());
    assert!(outcome.fault.is_none() && gate.was_passed());
}

#[test]
fn a_wait_that_nobody_ends_times_out() {
    let gate = Gate::new(1_000_000);
    for outside in [Outside::Nobody, Outside::HostWaits, Outside::HostRuns] {
        let outcome =
            Simulator::new(2).launch(&program(AWAIT), &gate.launch(4, &|| outside), || ());
        assert!(outcome.fault.is_none() && !gate.was_passed());
    }
}

#[test]
fn a_launch_that_waits_on_every_thread_lets_another_run_and_return() {
    let (gate, simulator) = (Gate::new(20_000), Simulator::new(2));
    let (is_waiting, is_released) = (AtomicBool::new(false), AtomicBool::new(false));
    let outside = || {
        is_waiting.store(true, Relaxed);
        if is_released.load(Relaxed) { Outside::Nobody } else { Outside::DeviceWorks }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let outcome = simulator.launch(&program(AWAIT), &gate.launch(8, &outside), || ());
            assert_eq!(outcome.fault, None);
        });
        while !is_waiting.load(Relaxed) {
            thread::yield_now();
        }
        simulator.launch(&program(RELEASE), &gate.launch(8, &|| Outside::Nobody), || ());
        is_released.store(true, Relaxed);
    });
    assert!(gate.was_passed());
}

#[test]
fn a_wait_that_changes_nothing_is_reported_long_before_the_limit() {
    let gate = Gate::new(0);
    let launch = gate.launch(1, &|| Outside::Nobody);
    let timeless = program(&AWAIT.replace("CS2R R4, SR_CLOCKLO;", ""));
    let fault = Simulator::new(1).launch(&timeless, &launch, || ()).fault.unwrap();
    let FaultKind::Endless { issued, polling: true } = fault.kind else { panic!("{fault:?}") };
    assert!(issued < launch.limits.max_steps / 20, "{issued}");
}

#[test]
fn two_launches_that_both_wait_are_reported() {
    let (gate, simulator, program) = (Gate::new(0), Simulator::new(2), program(AWAIT));
    let wait = || {
        let mut launch = gate.launch(2, &|| Outside::Nobody);
        launch.limits.max_steps = 100_000;
        let fault = simulator.launch(&program, &launch, || ()).fault.unwrap();
        assert!(matches!(fault.kind, FaultKind::Endless { polling: true, .. }), "{fault:?}");
    };
    thread::scope(|scope| {
        scope.spawn(wait);
        wait();
    });
}

#[test]
fn a_cancelled_launch_returns_with_no_fault() {
    let (gate, cancel) = (Gate::new(0), AtomicBool::new(false));
    let outside = || {
        cancel.store(true, Relaxed);
        Outside::HostRuns
    };
    let launch = Launch { cancel: Some(&cancel), ..gate.launch(3, &outside) };
    assert_eq!(Simulator::new(2).launch(&program(AWAIT), &launch, || ()).fault, None);
}
