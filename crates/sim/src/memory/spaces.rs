//! One warp's view of every address space, and the bounds check of a single access.
//!
//! Generic addresses of shared, local and parameter memory lie in windows, as on a GPU; any other
//! generic address is global.

use std::rc::Rc;
use std::sync::Arc;

use lanes::WIDTH;

use super::Location;
use super::shared::SharedMemory;
use super::span::Span;
use crate::space::StateSpace;
use crate::{AccessKind, BadAccess, FaultKind, Memory, Problem};

// Generic addresses of the other spaces. No host pointer has these high words.
pub(crate) const SHARED_WINDOW: u64 = 0x00fe_0001 << 32;
pub(crate) const LOCAL_WINDOW: u64 = 0x00fe_0003 << 32;
pub(crate) const PARAMETER_WINDOW: u64 = 0x00fe_0005 << 32;

const BANKS: usize = 18;
/// In `AddressSpaces::spans`, after the constant banks.
pub(crate) const SHARED_SPAN: u8 = BANKS as u8;
pub(crate) const INLINE_CACHES: usize = 64;
/// How far outside shared, local or constant memory an overrun may be tolerated.
const SLIGHT_OVERRUN: u32 = 4096;
/// Local memory keeps each word of all lanes together, as a GPU does.
pub(crate) const LOCAL_ROW_BYTES: usize = 4 * WIDTH;

impl StateSpace {
    /// Its index in [`AddressSpaces::spans`].
    pub fn span(self) -> u8 {
        match self {
            StateSpace::Constant(bank) if bank < SHARED_SPAN => bank,
            StateSpace::Shared => SHARED_SPAN,
            // An empty one.
            _ => SHARED_SPAN + 1,
        }
    }
}

/// A constant bank, kept in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bank {
    pub number: u8,
    pub address: u64,
    pub bytes: u32,
}

/// The banks that the driver makes, and where to find the others.
pub(crate) struct ConstantBanks {
    /// Indexed by bank.
    pub made: Vec<Vec<u8>>,
    pub loaded: Vec<Bank>,
}

/// What every warp of a launch reads.
pub(crate) struct LaunchContext {
    pub memory: Memory,
    pub banks: ConstantBanks,
    pub textures: crate::Textures,
    pub stack_bytes: u32,
    pub tolerate_overruns: bool,
}

/// A stretch of generic addresses that a whole warp can be checked against at once.
#[derive(Clone, Copy)]
pub(crate) struct InlineCache {
    /// A multiple of 16, so that an offset from it is as aligned as its address.
    pub address: u64,
    pub span: Span,
}

pub(crate) struct AddressSpaces {
    /// The span that each memory instruction last used. Instructions share them by index.
    pub inline_caches: [InlineCache; INLINE_CACHES],
    /// Constant banks, then shared memory. `context` and `shared` keep them alive.
    pub spans: [Span; 32],
    context: Arc<LaunchContext>,
    /// That of the context, to have it at hand. A multiple of any width.
    pub stack_bytes: u32,
    shared: Rc<SharedMemory>,
    /// Grows downward from the top of the stack as it is used. Row 0 is the highest word.
    local: Vec<lanes::Lanes>,
}

impl AddressSpaces {
    pub fn new(context: Arc<LaunchContext>, shared: Rc<SharedMemory>) -> AddressSpaces {
        assert!(context.stack_bytes.is_multiple_of(32));
        let mut spans = [Span::EMPTY; 32];
        for bank in context.banks.loaded.iter().filter(|bank| usize::from(bank.number) < BANKS) {
            if let Some(start) = context.memory.host_pointer(bank.address, bank.bytes.into()) {
                spans[usize::from(bank.number)] = Span::new(start, bank.bytes as usize);
            }
        }
        for (span, bytes) in spans.iter_mut().zip(&context.banks.made) {
            // `Site::store` and `Location::write` refuse a constant bank.
            *span = Span::new(bytes.as_ptr().cast_mut(), bytes.len());
        }
        spans[usize::from(SHARED_SPAN)] = shared.local_span();
        let inline_caches = [InlineCache { address: 0, span: Span::EMPTY }; INLINE_CACHES];
        AddressSpaces {
            inline_caches,
            spans,
            stack_bytes: context.stack_bytes,
            context,
            shared,
            local: Vec::new(),
        }
    }

    pub fn context(&self) -> &Arc<LaunchContext> {
        &self.context
    }

    pub fn shared(&self) -> &SharedMemory {
        &self.shared
    }

    /// The space that a generic address lies in, and the address within that.
    pub fn resolve(address: u64) -> (StateSpace, u64) {
        let within = address & 0xffff_ffff;
        match address - within {
            SHARED_WINDOW => (StateSpace::Shared, within),
            LOCAL_WINDOW => (StateSpace::Local, within),
            PARAMETER_WINDOW => (StateSpace::Constant(0), within),
            _ => (StateSpace::Global, address),
        }
    }

    /// Checks one lane's access of `bytes`, a power of two.
    #[inline]
    pub fn locate(
        &mut self,
        state_space: StateSpace,
        kind: AccessKind,
        address: u64,
        bytes: u32,
        lane: usize,
    ) -> Result<Location<'_>, FaultKind> {
        let (state_space, address) = if state_space == StateSpace::Generic {
            AddressSpaces::resolve(address)
        } else {
            (state_space, address)
        };
        assert!(bytes.is_power_of_two());
        let space = state_space.space();
        let bad =
            |problem| FaultKind::BadAccess(BadAccess { space, kind, address, bytes, problem });
        if address & u64::from(bytes - 1) != 0 {
            return Err(bad(Problem::Misaligned));
        }
        let within = |address: u64, size: u32| {
            let tolerable =
                (address as u32).wrapping_add(SLIGHT_OVERRUN) < size + 2 * SLIGHT_OVERRUN;
            (address.saturating_add(bytes.into()) <= size.into())
                .then_some(address as usize)
                .ok_or_else(|| bad(Problem::Beyond { size, tolerable }))
        };
        let (start, stride) = match state_space {
            StateSpace::Global | StateSpace::Generic => {
                let start = self.global(address, bytes).ok_or_else(|| {
                    let nearest = self.context.memory.nearest(address);
                    bad(nearest.map_or(Problem::Unmapped, Problem::Overrun))
                })?;
                (start, 4)
            }
            StateSpace::Constant(_) if kind != AccessKind::Load => {
                return Err(bad(Problem::Unmapped));
            }
            StateSpace::Constant(_) => {
                let span = self.spans[usize::from(state_space.span())];
                (span.start.wrapping_add(within(address, span.len)?), 4)
            }
            StateSpace::Shared => {
                let span = self.shared.span_of(address as u32).map_err(bad)?;
                let offset = address.wrapping_sub(span.base.into());
                (span.start.wrapping_add(within(offset, span.len)?), 4)
            }
            StateSpace::Local => {
                let stack_bytes = self.stack_bytes;
                if (-0x10_0000..0).contains(&(address as i32)) {
                    return Err(FaultKind::StackOverflow { stack_bytes });
                }
                let offset = within(address, stack_bytes)?;
                let row = self.local_row(offset as u32);
                (row.wrapping_add(4 * (lane % WIDTH) + offset % 4), -(LOCAL_ROW_BYTES as isize))
            }
        };
        // SAFETY: range and alignment were just checked, and a host pointer is as aligned as its
        // address. The location borrows `self`, which keeps the bytes where they are.
        Ok(unsafe { Location::new(start, stride, space, bytes) })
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
    pub fn local_span(&mut self) -> Span {
        let len = (self.local.len() * LOCAL_ROW_BYTES) as u32;
        Span { start: self.local.as_mut_ptr().cast(), len, base: 0 }
    }

    #[inline]
    fn global(&mut self, address: u64, bytes: u32) -> Option<*mut u8> {
        let InlineCache { address: start, span } = self.inline_caches[0];
        let offset = address.wrapping_sub(start);
        if offset < span.len.saturating_sub(bytes - 1).into() {
            return Some(span.start.wrapping_add(offset as usize));
        }
        self.refill(0, StateSpace::Global, address);
        self.context.memory.host_pointer(address, bytes.into())
    }

    /// Fills an inline cache with the span that surrounds `address`. Returns false if it lies in
    /// nothing flat.
    #[inline(never)]
    pub fn refill(&mut self, index: u8, state_space: StateSpace, address: u64) -> bool {
        const REACH: u64 = 1 << 29;
        let cache = if state_space == StateSpace::Generic
            && AddressSpaces::resolve(address).0 == StateSpace::Shared
        {
            // Only the block's own, as traffic to other blocks is not counted.
            let span = self.spans[usize::from(SHARED_SPAN)];
            InlineCache { address: SHARED_WINDOW + u64::from(span.base), span }
        } else {
            let Some((allocation, host)) = self.context.memory.locate(address, 1) else {
                return false;
            };
            let start = allocation.address.max(address.saturating_sub(REACH)).next_multiple_of(16);
            let len = (allocation.address + allocation.bytes).saturating_sub(start).min(2 * REACH);
            let host = host.wrapping_add((start - allocation.address) as usize);
            InlineCache { address: start, span: Span::new(host, len as usize) }
        };
        self.inline_caches[usize::from(index) % INLINE_CACHES] = cache;
        true
    }
}
