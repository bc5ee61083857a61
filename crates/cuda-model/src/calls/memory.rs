//! Allocating and freeing, at once or in the order of a stream, and hints about managed memory.

use std::ops::Range;

use crate::command::Command;
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::memory::{Allocation, Location, MemoryKind, Owner};
use crate::session::Session;
use crate::state::State;
use crate::streams::{StreamId, StreamKind};
use crate::work::Work;

// `cudaMemAttach...`
const GLOBAL: u32 = 1;
const HOST: u32 = 2;
const SINGLE: u32 = 4;

impl Session {
    /// In the current context.
    pub fn allocate(&mut self, bytes: u64, kind: MemoryKind) -> Result<u64> {
        let owner = Owner::Context(self.current()?);
        self.allocate_for(owner, bytes, kind)
    }

    /// Frees the allocation that starts at `address`, if it is of a kind that the call takes. That waits
    /// for the device, unless the memory is from a pool.
    pub fn free(&mut self, address: u64, takes: fn(MemoryKind) -> bool) -> Status {
        self.print_output();
        self.check_fault()?;
        self.check_uncaptured()?;
        if address == 0 {
            return Ok(());
        }
        let context = match self.freeable(address, takes)?.owner {
            Owner::Context(context) => Some(context),
            Owner::Nobody => None,
            Owner::Pool(_) => {
                // A GPU's pool keeps it mapped, so work that is still queued does not fault.
                let (close, after) = (self.release(address, takes)?, self.queue.tails(|_| true));
                let (handle, context) = (Handle::new(), Handle::NULL);
                let stream = StreamId { handle, context, kind: StreamKind::NonBlocking };
                self.queue.push(stream, Command::Bookkeeping(close), &after);
                return Ok(());
            }
        };
        self.wait_for_context(context)?;
        self.print_output();
        self.check_fault()?;
        self.free_now(address, takes)
    }

    pub(crate) fn free_all_of(&mut self, context: Handle) {
        for address in self.allocations.owned_by(Owner::Context(context)) {
            self.free_now(address, |_| true).unwrap_or_default();
        }
    }

    /// Lets kernels use the program's own memory.
    pub fn register(&mut self, address: u64, bytes: u64, flags: u32) -> Status {
        self.check_uncaptured()?;
        let (owner, range) =
            (Owner::Context(self.current()?), address..address.saturating_add(bytes));
        let State { host, device, allocations, .. } = &mut **self;
        require_or(host.expose(&mut device.memory, range), Error::ALREADY_REGISTERED)?;
        allocations.add(Allocation::new(address, bytes, MemoryKind::Registered { flags }, owner));
        Ok(())
    }

    pub fn unregister(&mut self, address: u64) -> Status {
        self.check_uncaptured()?;
        require_or(self.allocations.holding(address).is_some(), Error::NOT_REGISTERED)?;
        // The program may release the memory next, so no context's kernel may still be using it.
        self.wait_for_context(None)?;
        self.free(address, |kind| matches!(kind, MemoryKind::Registered { .. }))
    }

    /// The memory is there at once, which no program can tell from its being there in time.
    pub fn allocate_in_stream(&mut self, bytes: u64, pool: Handle, stream: Handle) -> Result<u64> {
        let kind = self.pools.get(pool)?.class.kind();
        let is_capturing = self.capture_of(stream)?.is_some();
        if bytes == 0 {
            return Ok(0);
        }
        if is_capturing {
            let (work, address) = self.plan_allocation(bytes)?;
            return self.capture(stream, work).map(|()| address);
        }
        self.check_uncaptured()?;
        require_or(self.pools.get(pool)?.has_room_for(bytes), Error::OUT_OF_MEMORY)?;
        let address = self.allocate_for(Owner::Pool(pool), bytes, kind)?;
        self.pools.get(pool)?.take(bytes);
        Ok(address)
    }

    pub fn free_in_stream(&mut self, address: u64, stream: Handle) -> Status {
        self.make_room();
        match self.capture_of(stream)? {
            _ if address == 0 => Ok(()),
            Some(_) => self.capture(stream, Work::Free(address)),
            None => {
                self.check_uncaptured()?;
                let stream = self.stream(stream)?.id;
                let close = self.release(address, |kind| {
                    matches!(kind, MemoryKind::Device | MemoryKind::Graph)
                })?;
                self.queue.append(stream, Command::Bookkeeping(close), &[]);
                Ok(())
            }
        }
    }

    pub fn set_mapping_access(&mut self, range: Range<u64>, access: u32) -> Status {
        let State { virtual_memory, device, .. } = &mut **self;
        virtual_memory.set_access(range, access, &mut device.memory)
    }

    pub fn unmap(&mut self, range: Range<u64>) -> Status {
        self.wait_for_context(None)?;
        let State { virtual_memory, device, .. } = &mut **self;
        virtual_memory.unmap(range, &mut device.memory)
    }

    pub fn managed_range(&self, start: u64, bytes: u64) -> Result<Range<u64>> {
        let found = self.allocation_at(start).ok_or(Error::INVALID_VALUE)?;
        let room = found.address + found.bytes - start;
        require(found.kind == MemoryKind::Managed && (1..=room).contains(&bytes))?;
        Ok(start..start + bytes)
    }

    pub fn advise(&mut self, start: u64, bytes: u64, advice: u32, location: Location) -> Status {
        self.check_uncaptured()?;
        let range = self.managed_range(start, bytes)?;
        self.advice.advise(range, advice, location)
    }

    pub fn prefetch(&mut self, start: u64, bytes: u64, location: Location) -> Status {
        let range = self.managed_range(start, bytes)?;
        self.advice.prefetch(range, location)
    }

    /// By its number in `cudaMemRangeAttribute`.
    pub fn range_attribute(&self, start: u64, bytes: u64, attribute: u32) -> Result<Vec<i32>> {
        self.advice.attribute(&self.managed_range(start, bytes)?, attribute)
    }

    /// Every stream can reach managed memory here, so this only checks.
    pub fn attach(&mut self, stream: Handle, start: u64, length: u64, flags: u32) -> Status {
        let is_legacy = self.uncaptured_stream(stream)?.is_legacy();
        self.check_uncaptured()?;
        require(flags == GLOBAL || flags == HOST || flags == SINGLE && !is_legacy)?;
        let Allocation { address, bytes, kind, .. } =
            self.allocation_at(start).ok_or(Error::INVALID_VALUE)?;
        require(kind == MemoryKind::Managed && start == address && (length == 0 || length == bytes))
    }
}
