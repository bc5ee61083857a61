//! Follows NVTX ranges, as the tool that `NVTX_INJECTION64_PATH` names. `nvtxTypes.h` publishes how.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use catalog::nvtx::{Range, Ranges};

use crate::ffi::{Bytes, In, List, Out, Text};

/// `NvtxExportTableID` and `NvtxCallbackModule`
const CALLBACKS: u32 = 1;
const CORE: u32 = 1;
const CORE_2: u32 = 5;

/// A domain or a registered string: its place in [`Shared::names`], counting from 1.
type Name = usize;
const DEFAULT_DOMAIN: Name = 0;

/// `NvtxExportTableCallbacks`
#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks {
    size: usize,
    table_of: extern "C" fn(u32, &mut List<Out<usize>>, &mut u32) -> i32,
}

/// `nvtxEventAttributes_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Event {
    colour_and_payload: [u64; 4],
    message_type: u32,
    message: Bytes,
}

struct Shared {
    names: Vec<Arc<str>>,
    started: BTreeMap<u64, Range>,
    last_started: u64,
}

fn shared() -> MutexGuard<'static, Shared> {
    static SHARED: Mutex<Shared> =
        Mutex::new(Shared { names: Vec::new(), started: BTreeMap::new(), last_started: 0 });
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local!(static PUSHED: RefCell<Vec<Range>> = const { RefCell::new(Vec::new()) });

/// Those that hold for this thread.
pub fn open_ranges() -> Ranges {
    let pushed = PUSHED.try_with(|pushed| pushed.borrow().clone()).unwrap_or_default();
    Ranges { started: shared().started.values().cloned().collect(), pushed }
}

fn name_of(name: Name) -> Arc<str> {
    shared().names.get(name.wrapping_sub(1)).cloned().unwrap_or_default()
}

/// The three forms in which a call gives a text.
trait Message: Copy {
    fn text(self) -> Arc<str>;
}

impl Message for Text {
    fn text(self) -> Arc<str> {
        String::from_utf8_lossy(self.bytes().unwrap_or_default()).into()
    }
}

/// A `wchar_t*`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct WideText(In<u32>);

impl Message for WideText {
    fn text(self) -> Arc<str> {
        // SAFETY: none is read after the NUL that ends it.
        let codes = (0..).map_while(|index| unsafe { self.0.after::<u32>(4 * index) }.get().ok());
        String::from_iter(codes.take_while(|&code| code != 0).filter_map(char::from_u32)).into()
    }
}

impl Message for In<Event> {
    fn text(self) -> Arc<str> {
        let Ok(Event { message_type, message, .. }) = self.get() else { return Arc::default() };
        // SAFETY: `nvtxMessageType_t` says what the message is.
        unsafe {
            match message_type {
                1 => message.as_text().text(),
                2 => WideText(message.cast()).text(),
                3 => name_of(message.address() as Name),
                _ => Arc::default(),
            }
        }
    }
}

extern "C" fn register<M: Message>(message: M) -> Name {
    let text = message.text();
    let names = &mut shared().names;
    let known = names.iter().position(|name| *name == text);
    1 + known.unwrap_or_else(|| {
        names.push(text);
        names.len() - 1
    })
}

extern "C" fn register_in<M: Message>(_domain: Name, message: M) -> Name {
    register(message)
}

extern "C" fn start_in<M: Message>(domain: Name, message: M) -> u64 {
    let range = Range { domain: name_of(domain), name: message.text() };
    let shared = &mut *shared();
    shared.last_started += 1;
    shared.started.insert(shared.last_started, range);
    shared.last_started
}

extern "C" fn end_in(_domain: Name, range: u64) {
    shared().started.remove(&range);
}

/// Like [`pop_in`], it returns the range's depth in its domain, or -1.
extern "C" fn push_in<M: Message>(domain: Name, message: M) -> i32 {
    let range = Range { domain: name_of(domain), name: message.text() };
    let push = |pushed: &RefCell<Vec<Range>>| {
        let depth = depth_in(&range.domain, &pushed.borrow());
        pushed.borrow_mut().push(range);
        depth
    };
    PUSHED.try_with(push).unwrap_or(-1)
}

extern "C" fn pop_in(domain: Name) -> i32 {
    let domain = name_of(domain);
    let pop = |pushed: &RefCell<Vec<Range>>| {
        let pushed = &mut *pushed.borrow_mut();
        pushed.remove(pushed.iter().rposition(|range| range.domain == domain)?);
        Some(depth_in(&domain, pushed))
    };
    PUSHED.try_with(pop).ok().flatten().unwrap_or(-1)
}

fn depth_in(domain: &str, pushed: &[Range]) -> i32 {
    pushed.iter().filter(|range| &*range.domain == domain).count() as i32
}

extern "C" fn start<M: Message>(message: M) -> u64 {
    start_in(DEFAULT_DOMAIN, message)
}

extern "C" fn end(range: u64) {
    end_in(DEFAULT_DOMAIN, range);
}

extern "C" fn push<M: Message>(message: M) -> i32 {
    push_in(DEFAULT_DOMAIN, message)
}

extern "C" fn pop() -> i32 {
    pop_in(DEFAULT_DOMAIN)
}

/// Each library that uses NVTX calls it once. The functions that it leaves unset do nothing.
#[unsafe(export_name = "InitializeInjectionNvtx2")]
extern "C" fn attach(export_table: extern "C" fn(u32) -> In<Callbacks>) -> i32 {
    // By their numbers in `NvtxCallbackIdCore` and `NvtxCallbackIdCore2`.
    let functions: [(u32, u32, *const ()); 16] = [
        (CORE, 4, start::<In<Event>> as _),
        (CORE, 5, start::<Text> as _),
        (CORE, 6, start::<WideText> as _),
        (CORE, 7, end as _),
        (CORE, 8, push::<In<Event>> as _),
        (CORE, 9, push::<Text> as _),
        (CORE, 10, push::<WideText> as _),
        (CORE, 11, pop as _),
        (CORE_2, 2, start_in::<In<Event>> as _),
        (CORE_2, 3, end_in as _),
        (CORE_2, 4, push_in::<In<Event>> as _),
        (CORE_2, 5, pop_in as _),
        (CORE_2, 10, register_in::<Text> as _),
        (CORE_2, 11, register_in::<WideText> as _),
        (CORE_2, 12, register::<Text> as _),
        (CORE_2, 13, register::<WideText> as _),
    ];
    let Ok(callbacks) = export_table(CALLBACKS).get() else { return 0 };
    for (module, number, function) in functions {
        let (mut table, mut length) = (List::NULL, 0);
        if (callbacks.table_of)(module, &mut table, &mut length) != 0 && number < length {
            // SAFETY: the table is that long.
            unsafe { table.at(number as usize) }
                .map(|slot| slot.set_if_wanted(function as usize))
                .unwrap_or_default();
        }
    }
    1
}
