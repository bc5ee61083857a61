//! The streams of one grid, as a single list.
//!
//! Work that runs to its end in the order of the calls keeps the order of every stream and event, so
//! those need only be valid. The order of calls from different blocks depends on the host's threads.
//! So that profiles repeat, the list is sorted by block, unless blocks have shared a stream or event.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use super::transfer::Transfer;
use super::{INVALID_HANDLE, INVALID_VALUE, Result, require};
use crate::{Kernel, Shape};

/// `cudaStreamTailLaunch`. Below it are three names of a block's own stream.
pub(super) const TAIL_LAUNCH: u64 = 3;
const FIRE_AND_FORGET: u64 = 4;

pub enum Work {
    Grid(ChildGrid),
    Transfer(Transfer),
}

pub struct ChildGrid {
    pub kernel: Arc<Kernel>,
    pub shape: Shape,
    pub parameters: Vec<u8>,
    /// The launches that are pending for as long as it is, with itself.
    pub depth: u64,
}

#[derive(Default)]
pub(super) struct Queue {
    work: Vec<(sim::Dim3, Work)>,
    tail: Vec<Work>,
    /// Streams and events, each with the block that made it.
    handles: HashMap<u64, sim::Dim3>,
    created: u64,
    is_ordered_across_blocks: bool,
}

impl Queue {
    pub fn create(&mut self, block: sim::Dim3) -> u64 {
        self.created += 1;
        let handle = FIRE_AND_FORGET + self.created;
        self.handles.insert(handle, block);
        handle
    }

    pub fn destroy(&mut self, handle: u64) -> Result {
        require(self.handles.remove(&handle).is_some(), INVALID_HANDLE)
    }

    /// Records an event in a stream, or makes the stream wait for it.
    pub fn link(&mut self, block: sim::Dim3, event: u64, stream: u64) -> Result {
        require(![TAIL_LAUNCH, FIRE_AND_FORGET].contains(&stream), INVALID_VALUE)?;
        require(event > FIRE_AND_FORGET, INVALID_HANDLE)?;
        self.use_handle(block, event)?;
        self.use_handle(block, stream)
    }

    pub fn push(&mut self, block: sim::Dim3, stream: u64, work: Work) -> Result {
        self.use_handle(block, stream)?;
        if stream == TAIL_LAUNCH {
            self.tail.push(work)
        } else {
            self.work.push((block, work))
        }
        Ok(())
    }

    fn use_handle(&mut self, block: sim::Dim3, handle: u64) -> Result {
        if handle > FIRE_AND_FORGET {
            let maker = self.handles.get(&handle).ok_or(INVALID_HANDLE)?;
            self.is_ordered_across_blocks |= *maker != block;
        }
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        !self.work.is_empty()
    }

    pub fn take(&mut self) -> Vec<Work> {
        if !self.is_ordered_across_blocks {
            self.work.sort_by_key(|&([x, y, z], _)| [z, y, x]);
        }
        take(&mut self.work).into_iter().map(|(_, work)| work).collect()
    }

    pub fn take_tail(&mut self) -> Vec<Work> {
        take(&mut self.tail)
    }
}
