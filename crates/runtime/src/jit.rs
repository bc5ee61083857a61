//! The options for compiling PTX that a program gives in its calls and its environment.

use std::time::{Duration, Instant};

use cuda_model::Session;
use cuda_model::error::{Error, Result, require};
use toolchain::{JitOptions, Preference};

use crate::ffi::{List, Out};
use crate::process::gpu;

// `CUjit_option`, whose numbers `cudaJitOption` shares.
const MAX_REGISTERS: u32 = 0;
const THREADS_PER_BLOCK: u32 = 1;
const WALL_TIME: u32 = 2;
const INFO_LOG: u32 = 3;
const INFO_LOG_SIZE: u32 = 4;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const OPTIMIZATION_LEVEL: u32 = 7;
const TARGET_FROM_CONTEXT: u32 = 8;
const TARGET: u32 = 9;
const FALLBACK_STRATEGY: u32 = 10;
const DEBUG_INFO: u32 = 11;
const LOG_VERBOSE: u32 = 12;
const LINE_INFO: u32 = 13;
const CACHE_MODE: u32 = 14;
const NEW_SM3X_OPT: u32 = 15;
const FAST_COMPILE: u32 = 16;
const GLOBAL_SYMBOL_NAMES: u32 = 17;
const GLOBAL_SYMBOL_ADDRESSES: u32 = 18;
const GLOBAL_SYMBOL_COUNT: u32 = 19;
/// These apply only to NVVM IR, which is refused as an input.
const FIRST_FOR_LTO: u32 = 20;
const LAST_FOR_LTO: u32 = 29;
const POSITION_INDEPENDENT_CODE: u32 = 30;
const MIN_BLOCKS_PER_SM: u32 = 31;
const MAX_THREADS_PER_BLOCK: u32 = 32;
const OVERRIDE_DIRECTIVES: u32 = 33;
const SPLIT_COMPILE: u32 = 34;

/// Higher bits of a `CUjit_target` stand for the `a` or `f` of `sm_90a`, which the PTX has too.
const TARGET_NUMBER: u32 = 0xffff;
const MOST_REGISTERS: u32 = 255;

/// The options of one call, each with the place of its value in the program's array.
#[derive(Default)]
pub struct OptionList(Vec<(u32, Out<u64>)>);

impl OptionList {
    /// # Safety
    /// Both lists have `count` elements, and each value is what its option asks for.
    pub unsafe fn read(count: u32, options: List<u32>, values: List<u64>) -> Result<OptionList> {
        // SAFETY: the same contract.
        unsafe {
            let options = options.to_vec(count as usize)?.into_iter().enumerate();
            Ok(OptionList(options.map(|(index, option)| (option, values.element(index))).collect()))
        }
    }

    /// Adds these options to `jit`.
    pub fn apply(&self, mut jit: JitOptions, session: &Session) -> Result<JitOptions> {
        let mut registers = None;
        let mut limit_registers = |most: u32| registers = Some(most.min(registers.unwrap_or(most)));
        for &(option, place) in self.0.iter().filter(|(option, _)| *option != TARGET_FROM_CONTEXT) {
            let mut flag = |flag: String| jit.ptxas_flags.push(flag);
            match (option, place.get()? as u32) {
                (OPTIMIZATION_LEVEL, level) => {
                    require(level <= 4)?;
                    flag(format!("--opt-level={level}"));
                }
                (MAX_REGISTERS, most @ 1..) => limit_registers(most),
                (THREADS_PER_BLOCK, threads @ 1..) => limit_registers(registers_for(threads)?),
                (TARGET, target) => jit.target = Some(target & TARGET_NUMBER),
                (FALLBACK_STRATEGY, 0) if jit.preference == Preference::MachineCode => {
                    jit.preference = Preference::Ptx;
                }
                (DEBUG_INFO, 1..) => flag("--device-debug".into()),
                (CACHE_MODE, 1) => flag("--def-load-cache=cg".into()),
                (CACHE_MODE, 2) => flag("--def-load-cache=ca".into()),
                (CACHE_MODE, 3..) | (FALLBACK_STRATEGY, 2..) => return Err(Error::INVALID_VALUE),
                (POSITION_INDEPENDENT_CODE, wanted) => {
                    flag(format!("--position-independent-code={}", wanted != 0));
                }
                (MIN_BLOCKS_PER_SM, blocks @ 1..) => flag(format!("--minnctapersm={blocks}")),
                (MAX_THREADS_PER_BLOCK, threads @ 1..) => flag(format!("--maxntid={threads}")),
                (OVERRIDE_DIRECTIVES, 1..) => flag("--override-directive-values".into()),
                // None of these changes the code, and PTX that has lines keeps them anyway.
                (WALL_TIME..=ERROR_LOG_SIZE | LOG_VERBOSE | LINE_INFO | NEW_SM3X_OPT, _)
                | (GLOBAL_SYMBOL_NAMES | GLOBAL_SYMBOL_ADDRESSES | SPLIT_COMPILE, _)
                | (FIRST_FOR_LTO..=LAST_FOR_LTO | FALLBACK_STRATEGY, _)
                | (..=SPLIT_COMPILE, 0) => {}
                (FAST_COMPILE, _) => return Err(session.refuse("CU_JIT_FAST_COMPILE")),
                (GLOBAL_SYMBOL_COUNT, _) => {
                    return Err(session.refuse("CU_JIT_GLOBAL_SYMBOL_NAMES"));
                }
                _ => return Err(session.refuse(&format!("the CUjit_option {option}"))),
            }
        }
        jit.ptxas_flags.extend(registers.map(|most| format!("--maxrregcount={most}")));
        Ok(jit)
    }

    /// Where the program wants answers. Its logs are emptied, as programs print them regardless.
    pub fn feedback(&self) -> Result<Feedback> {
        let log = |buffer, size| -> Result<Log> {
            let size = self.place_of(size);
            let room = size.map_or(Ok(0), Out::get)? as u32 as usize;
            let text = self
                .place_of(buffer)
                // SAFETY: a log's option has a pointer for its value.
                .map_or(Ok(List::NULL), |place| unsafe { place.cast() }.get())?;
            // SAFETY: the room is the value of the log's other option.
            unsafe { text.fill_with_text("", room) }.unwrap_or_default();
            Ok(Log { text, room, size })
        };
        Ok(Feedback {
            info: log(INFO_LOG, INFO_LOG_SIZE)?,
            errors: log(ERROR_LOG, ERROR_LOG_SIZE)?,
            // SAFETY: this option's value is a float.
            time: self.place_of(WALL_TIME).map(|place| unsafe { place.cast::<f32>() }),
            spent: Duration::ZERO,
        })
    }

    fn place_of(&self, wanted: u32) -> Option<Out<u64>> {
        self.0.iter().rfind(|(option, _)| *option == wanted).map(|&(_, place)| place)
    }
}

#[derive(Clone, Copy)]
pub struct Feedback {
    info: Log,
    errors: Log,
    time: Option<Out<f32>>,
    spent: Duration,
}

// SAFETY: the API has the program keep these places for as long as the link, on whichever thread.
unsafe impl Send for Feedback {}

#[derive(Clone, Copy)]
struct Log {
    text: List<u8>,
    room: usize,
    /// It held `room`, and gets the length that is used.
    size: Option<Out<u64>>,
}

impl Feedback {
    /// Does some compiling or linking, and tells the program how long it took and what went wrong.
    pub fn watch<T>(&mut self, work: impl FnOnce() -> device::Result<T>) -> device::Result<T> {
        let started = Instant::now();
        let result = work();
        self.spent += started.elapsed();
        self.time.inspect(|time| time.set_if_wanted(self.spent.as_secs_f32() * 1000.0));
        self.info.write("");
        self.errors.write(&result.as_ref().err().map(ToString::to_string).unwrap_or_default());
        result
    }
}

impl Log {
    fn write(self, message: &str) {
        // SAFETY: `feedback` gave the text its own room.
        if unsafe { self.text.fill_with_text(message, self.room) }.is_ok() {
            self.size.inspect(|size| size.set_if_wanted(message.len().min(self.room - 1) as u64));
        }
    }
}

/// The most registers with which a block of this many threads can be launched.
fn registers_for(threads: u32) -> Result<u32> {
    let fits = |&registers: &u32| gpu().most_threads(registers) >= threads;
    (1..=MOST_REGISTERS).rev().find(fits).ok_or(Error::INVALID_VALUE)
}
