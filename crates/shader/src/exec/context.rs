//! The state of a run that belongs to no one wave.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::fault::Fault;
use super::launch::Launch;
use crate::buffer::Buffer;
use crate::ir::WORKGROUP;
use crate::memory::Memory;
use crate::program::Program;

/// What a launch's threads share.
pub(super) struct Shared<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
    pub launch: &'a Launch,
    /// One word of RGBA for each pixel.
    pub pixels: Buffer,
    pub next_group: AtomicU64,
    pub stopped: AtomicBool,
    /// Held during a 64-bit atomic operation, which spans two words.
    pub wide_atomic: Mutex<()>,
}

/// What a wave needs besides its own state.
pub(super) struct Context<'a, O> {
    pub shared: &'a Shared<'a>,
    pub observer: O,
    pub workgroup: Buffer,
    pub overrun: Option<Fault>,
}

impl<O> Context<'_, O> {
    /// A wild reference finds the empty buffer 0.
    #[inline(always)]
    pub fn buffer(&self, number: u32) -> &Buffer {
        let buffers = &self.shared.memory.buffers;
        if number == WORKGROUP {
            &self.workgroup
        } else {
            buffers.get(number as usize).unwrap_or(&buffers[0])
        }
    }
}
