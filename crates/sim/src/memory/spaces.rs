//! One warp's view of every address space, and the check of a single access.

use std::cell::UnsafeCell;
use std::rc::Rc;
use std::sync::Arc;

use lanes::{Span, WIDTH};

use super::{ConstantBanks, Memory, Route};
use crate::{AccessKind, BadAccess, FaultKind, Problem, Space};

// Generic addresses of the other spaces. No host pointer has these high words.
pub(crate) const SHARED_WINDOW: u64 = 0x00fe_0001 << 32;
pub(crate) const LOCAL_WINDOW: u64 = 0x00fe_0003 << 32;
pub(super) const PARAMETER_WINDOW: u64 = 0x00fe_0005 << 32;

const BANKS: usize = 18;
/// In `Spaces::spans`, after the constant banks.
pub(super) const SHARED_SPAN: u8 = BANKS as u8;
pub(super) const WINDOWS: usize = 16;
/// How far outside shared, local or constant memory an overrun may be tolerated.
const SLIGHT_OVERRUN: u32 = 4096;
/// Local memory keeps each word of all lanes together, as a GPU does.
pub(super) const LOCAL_ROW_BYTES: usize = 4 * WIDTH;

const EMPTY: Span = Span { start: std::ptr::dangling_mut(), len: 0 };

/// What every warp of a launch reads.
pub(crate) struct Surroundings {
    pub memory: Memory,
    pub banks: ConstantBanks,
    pub textures: crate::Textures,
    pub stack_bytes: u32,
    pub tolerate_overruns: bool,
}

/// One block's shared memory. Its warps run on one thread.
pub(crate) struct SharedMemory {
    words: Box<[UnsafeCell<u128>]>,
    bytes: u32,
}

impl SharedMemory {
    pub fn new(bytes: u32) -> Rc<Self> {
        Rc::new(SharedMemory { words: (0..bytes.div_ceil(16)).map(|_| 0.into()).collect(), bytes })
    }

    /// A GPU leaves stale data, but that would make results depend on the order of blocks.
    pub fn clear(&self) {
        // SAFETY: nothing holds a reference into the cells.
        unsafe { self.span().start.write_bytes(0, self.bytes as usize) };
    }

    fn span(&self) -> Span {
        Span { start: UnsafeCell::raw_get(self.words.as_ptr()).cast(), len: self.bytes }
    }
}

/// A stretch of generic addresses that a whole warp can be checked against at once.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// A multiple of 16, so that an offset from it is as aligned as its address.
    pub address: u64,
    pub span: Span,
}

pub(crate) struct Spaces {
    /// The window that each memory instruction last used. Instructions share them by index.
    pub(super) windows: [Window; WINDOWS],
    /// Constant banks, then shared memory. The next two fields keep them alive.
    pub(super) spans: [Span; 32],
    pub surroundings: Arc<Surroundings>,
    /// That of the surroundings, to have it at hand.
    pub(super) stack_bytes: u32,
    _shared: Rc<SharedMemory>,
    /// Grows downward from the top of the stack as it is used. Row 0 is the highest word.
    local: Vec<lanes::Lanes>,
}

/// Where one lane's access lands. Valid until the next use of the spaces that gave it.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(super) start: *mut u8,
    /// Bytes from one word to the next.
    pub(super) stride: isize,
    pub space: Space,
    /// How many were checked.
    pub(super) bytes: u32,
}

impl Spaces {
    pub fn new(surroundings: Arc<Surroundings>, shared: Rc<SharedMemory>) -> Spaces {
        let mut spans = [EMPTY; 32];
        for bank in surroundings.banks.loaded.iter().filter(|bank| usize::from(bank.number) < BANKS)
        {
            if let Some(start) = surroundings.memory.host_pointer(bank.address, bank.bytes.into()) {
                spans[usize::from(bank.number)] = Span { start, len: bank.bytes };
            }
        }
        for (span, bytes) in spans.iter_mut().zip(&surroundings.banks.made) {
            // No route stores to a constant bank.
            *span = Span { start: bytes.as_ptr().cast_mut(), len: bytes.len() as u32 };
        }
        spans[usize::from(SHARED_SPAN)] = shared.span();
        let windows = [Window { address: 0, span: EMPTY }; WINDOWS];
        Spaces {
            windows,
            spans,
            stack_bytes: surroundings.stack_bytes,
            surroundings,
            _shared: shared,
            local: Vec::new(),
        }
    }

    /// The space that a generic address lies in, and the address within that.
    pub fn route_of(address: u64) -> (Route, u64) {
        let within = address & 0xffff_ffff;
        match address - within {
            SHARED_WINDOW => (Route::Shared, within),
            LOCAL_WINDOW => (Route::Local, within),
            PARAMETER_WINDOW => (Route::Constant(0), within),
            _ => (Route::Global, address),
        }
    }

    /// Checks one lane's access of `bytes`, a power of two.
    #[inline]
    pub fn place(
        &mut self,
        route: Route,
        kind: AccessKind,
        address: u64,
        bytes: u32,
        lane: usize,
    ) -> Result<Place, FaultKind> {
        let (route, address) =
            if route == Route::Generic { Spaces::route_of(address) } else { (route, address) };
        let space = route.space();
        let bad =
            |problem| FaultKind::BadAccess(BadAccess { space, kind, address, bytes, problem });
        if address & u64::from(bytes - 1) != 0 {
            return Err(bad(Problem::Misaligned));
        }
        let within = |size: u32| {
            let tolerable =
                (address as u32).wrapping_add(SLIGHT_OVERRUN) < size + 2 * SLIGHT_OVERRUN;
            (address + u64::from(bytes) <= size.into())
                .then_some(address as usize)
                .ok_or_else(|| bad(Problem::Beyond { size, tolerable }))
        };
        let flat = |start| Place { start, stride: 4, space, bytes };
        match route {
            Route::Global | Route::Generic => {
                self.global(address, bytes).map(flat).ok_or_else(|| {
                    bad(self
                        .surroundings
                        .memory
                        .nearest(address)
                        .map_or(Problem::Unmapped, Problem::Overrun))
                })
            }
            Route::Constant(_) if kind != AccessKind::Load => Err(bad(Problem::Unmapped)),
            Route::Shared | Route::Constant(_) => {
                let span = self.spans[usize::from(route.span())];
                Ok(flat(span.start.wrapping_add(within(span.len)?)))
            }
            Route::Local => {
                let stack_bytes = self.stack_bytes;
                if (-0x10_0000..0).contains(&(address as i32)) {
                    return Err(FaultKind::StackOverflow { stack_bytes });
                }
                let offset = within(stack_bytes)?;
                let row = self.local_row(offset as u32);
                Ok(Place {
                    start: row.wrapping_add(4 * lane + offset % 4),
                    stride: -(LOCAL_ROW_BYTES as isize),
                    space,
                    bytes,
                })
            }
        }
    }

    /// All lanes' words at an offset within the stack. Higher offsets lie before it.
    fn local_row(&mut self, offset: u32) -> *mut u8 {
        let row = ((self.stack_bytes - 1 - offset) / 4) as usize;
        if row >= self.local.len() {
            self.local.resize(row + 1, lanes::Lanes::splat(0));
        }
        self.local.as_mut_ptr().wrapping_add(row).cast()
    }

    /// The rows of local memory that have been used so far.
    #[inline(always)]
    pub(super) fn local_span(&mut self) -> Span {
        Span {
            start: self.local.as_mut_ptr().cast(),
            len: (self.local.len() * LOCAL_ROW_BYTES) as u32,
        }
    }

    #[inline]
    fn global(&mut self, address: u64, bytes: u32) -> Option<*mut u8> {
        let Window { address: start, span } = self.windows[0];
        let offset = address.wrapping_sub(start);
        if offset < span.len.saturating_sub(bytes - 1).into() {
            return Some(span.start.wrapping_add(offset as usize));
        }
        self.aim(0, Route::Global, address);
        self.surroundings.memory.host_pointer(address, bytes.into())
    }

    /// Points a window at what surrounds `address`. Returns false if it lies in nothing flat.
    #[inline(never)]
    pub(super) fn aim(&mut self, window: u8, route: Route, address: u64) -> bool {
        const REACH: u64 = 1 << 29;
        let aimed = if route == Route::Generic && Spaces::route_of(address).0 == Route::Shared {
            Window { address: SHARED_WINDOW, span: self.spans[usize::from(SHARED_SPAN)] }
        } else {
            let Some((allocation, host)) = self.surroundings.memory.locate(address, 1) else {
                return false;
            };
            let start = allocation.address.max(address.saturating_sub(REACH)).next_multiple_of(16);
            let len =
                (allocation.address + allocation.bytes).saturating_sub(start).min(2 * REACH) as u32;
            Window {
                address: start,
                span: Span { start: host.wrapping_add((start - allocation.address) as usize), len },
            }
        };
        self.windows[usize::from(window) % WINDOWS] = aimed;
        true
    }
}

impl Place {
    /// Reads the bytes into as many words as they fill, with zeros above them.
    #[inline]
    pub fn read(self) -> [u32; 8] {
        let mut words = [0; 8];
        // SAFETY: `Spaces::place` checked this many bytes.
        unsafe {
            match self.bytes {
                1 => words[0] = self.start.read().into(),
                2 => words[0] = self.start.cast::<u16>().read_unaligned().into(),
                _ => {
                    for (index, word) in (0..self.bytes as isize / 4).zip(&mut words) {
                        *word =
                            self.start.offset(index * self.stride).cast::<u32>().read_unaligned();
                    }
                }
            }
        }
        words
    }

    #[inline]
    pub fn write(self, words: &[u32]) {
        // SAFETY: `Spaces::place` checked this many bytes.
        unsafe {
            match self.bytes {
                1 => self.start.write(words[0] as u8),
                2 => self.start.cast::<u16>().write_unaligned(words[0] as u16),
                _ => {
                    for (index, &word) in (0..self.bytes as isize / 4).zip(words) {
                        self.start.offset(index * self.stride).cast::<u32>().write_unaligned(word);
                    }
                }
            }
        }
    }
}
