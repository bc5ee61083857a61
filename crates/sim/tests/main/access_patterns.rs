//! Loads and stores whose addresses keep a pattern, change it or have none, in many warps. Whatever
//! a site remembers, the data and the traffic are those of each access taken alone.

use lanes::{Lanes, Mask, Portable, lanes_of, next_to_store};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sim::{Banking, Issue, Launch, Memory, Observer, Path, Simulator, Traffic, WarpId};

const DATA_BYTES: usize = 8192;
/// For each thread: its offset or -1, and at 16 the words that it stores or has loaded.
const RECORD_BYTES: usize = 32;

struct Metered;

impl Observer for Metered {
    type Warp = ();

    fn start_warp(&mut self, _: WarpId, _: Mask) {}

    fn issue(&mut self, (): &mut (), _: Issue) {}

    fn finish_warp(&mut self, (): ()) {}
}

/// Each lane's element.
type Pattern = fn(u32) -> u32;

const PATTERNS: [Pattern; 8] = [
    |_| 0,
    |lane| lane,
    |lane| lane / 16 * 5,
    |lane| lane % 4 + lane / 4 * 9,
    |lane| lane % 16,
    |lane| lane % 4 + lane / 4 * 2,
    |lane| (31 - lane) * 8,
    |lane| lane * lane % 37,
];

/// The elements of each warp's lanes, and the lanes that are on. One pattern is the usual one.
fn warps() -> impl Strategy<Value = Vec<(Lanes, Mask)>> {
    let on = prop_oneof![4 => Just(!0), 1 => any::<Mask>(), 1 => select(&[0, 1, !1, 0xff00][..])];
    let warp = (prop::option::weighted(0.15, select(&PATTERNS[..])), 0..200u32, on);
    (select(&PATTERNS[..]), vec(warp, 32)).prop_map(|(usual, warps)| {
        let lanes = |(odd, first, on): (Option<Pattern>, u32, Mask)| {
            (Lanes::from_fn(|lane| first + odd.unwrap_or(usual)(lane as u32)), on)
        };
        warps.into_iter().map(lanes).collect()
    })
}

fn listing(shared: bool, stores: bool, bytes: usize) -> String {
    let width = if bytes < 4 { format!("U{}", 8 * bytes) } else { (8 * bytes).to_string() };
    let (space, at) = if shared { ("S", "[R1]") } else { ("G.E", "[R6.64]") };
    let access = if stores {
        format!("ST{space}.{width} {at}, R8")
    } else {
        format!("LD{space}.{width} R8, {at}")
    };
    let (fill, drain) = match shared {
        true => (
            "LDG.E.64 R14, [R12.64]; STS.64 [R0.X8], R14;",
            "LDS.64 R14, [R0.X8]; STG.E.64 [R12.64], R14;",
        ),
        false => ("NOP; NOP;", ""),
    };
    format!(
        "S2R R0, SR_TID.X; LDC.64 R2, c[0x0][0x210]; LDC.64 R4, c[0x0][0x218];
        IMAD.WIDE R2, R0, {RECORD_BYTES:#x}, R2; IMAD.WIDE R12, R0, 0x8, R4;
        {fill} BAR.SYNC 0x0;
        LDG.E R1, [R2.64]; LDG.E.128 R8, [R2.64+0x10];
        ISETP.GE.AND P0, PT, R1, RZ, PT; IMAD.WIDE R6, R1, 0x1, R4;
        @P0 {access};
        STG.E.128 [R2.64+0x10], R8; BAR.SYNC 0x0; {drain} EXIT;"
    )
    .replace("; ", ";\n")
}

/// Of the instruction under test.
const ACCESS: usize = 12;

fn check(warps: &[(Lanes, Mask)], shared: bool, stores: bool, bytes: usize) {
    let noise = |len: usize, seed: usize| (0..len).map(move |at| ((at + seed).pow(2) % 251) as u8);
    let data: Vec<u8> = noise(DATA_BYTES, 0).collect();
    let mut records: Vec<u8> = noise(1024 * RECORD_BYTES, 7).collect();
    let (mut expected_records, mut traffic) = (Vec::new(), Traffic::default());
    let mut written: Vec<Vec<u8>> = data.iter().map(|&byte| vec![byte]).collect();
    for (&(elements, on), records) in warps.iter().zip(records.chunks_mut(32 * RECORD_BYTES)) {
        let offsets = Lanes::from_fn(|lane| elements[lane] * bytes as u32);
        for (lane, record) in records.chunks_mut(RECORD_BYTES).enumerate() {
            let offset = if on >> lane & 1 == 0 { !0 } else { offsets[lane] };
            record[..4].copy_from_slice(&offset.to_le_bytes());
        }
        let mut after = records.to_vec();
        let words = |lane: usize| RECORD_BYTES * lane + 16;
        if stores {
            let (mut left, mut winners) = (on, std::collections::HashMap::new());
            while left != 0 {
                let lane = next_to_store(left, bytes.div_ceil(4));
                left &= !(1 << lane);
                winners.insert(offsets[lane] as usize, lane);
            }
            for (offset, lane) in winners {
                (0..bytes)
                    .for_each(|byte| written[offset + byte].push(records[words(lane) + byte]));
            }
        } else {
            for lane in lanes_of(on) {
                after[words(lane)..][..4].fill(0);
                after[words(lane)..][..bytes]
                    .copy_from_slice(&data[offsets[lane] as usize..][..bytes]);
            }
        }
        expected_records.extend(after);
        let banking = if stores { Banking::Store } else { Banking::Load };
        traffic += match shared {
            _ if on == 0 => Traffic::default(),
            true => Traffic::shared(Portable, &offsets, on, bytes as u32, banking),
            false => Traffic::global(
                Portable,
                &Lanes::from_fn(|lane| offsets[lane].into()),
                on,
                bytes as u32,
            ),
        };
    }
    for path in Path::available() {
        let mut memory = Memory::new();
        let buffers = [&records, &data].map(|bytes| {
            let address = memory.allocate(bytes.len() as u64).unwrap();
            assert!(memory.write(address, bytes));
            address
        });
        let parameters = buffers.map(u64::to_le_bytes).concat();
        let launch = Launch {
            static_shared_bytes: DATA_BYTES as u32,
            ..Launch::new([1; 3], [1024, 1, 1], &parameters, &memory)
        };
        let program = crate::program(&listing(shared, stores, bytes), path);
        let outcome = Simulator::new(1).launch(&program, &launch, || Metered);
        let (mut got_records, mut got_data) = (records.clone(), data.clone());
        assert!(
            memory.read(buffers[0], &mut got_records) && memory.read(buffers[1], &mut got_data)
        );
        assert_eq!((outcome.fault, outcome.traffic[ACCESS]), (None, traffic), "on {path}");
        assert!(got_records == expected_records, "on {path}");
        for (got, written) in got_data.iter().zip(&written) {
            // Any warp may be the last to store.
            assert!(written[usize::from(written.len() > 1)..].contains(got), "on {path}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(300)
    })]

    #[test]
    fn a_remembered_pattern_changes_no_result_and_no_count(
        warps in warps(),
        shared: bool,
        stores: bool,
        bytes in select(&[1, 2, 4, 4, 8, 16][..]),
    ) {
        check(&warps, shared, stores, bytes);
    }
}
