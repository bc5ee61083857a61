//! Reads a call's arguments in order: from twelve registers, and then from the stack.

use sim::Call;

use super::{Failure, INVALID_VALUE, Result, require};

pub(super) struct Arguments<'a> {
    pub call: &'a Call<'a>,
    /// Words taken so far.
    taken: usize,
}

impl<'a> Arguments<'a> {
    pub fn of(call: &'a Call<'a>) -> Self {
        Arguments { call, taken: 0 }
    }

    pub fn word(&mut self) -> u32 {
        let (call, at) = (self.call, self.taken);
        self.taken += 1;
        call.arguments.get(at).copied().unwrap_or_else(|| {
            let address = call.stack + 4 * (at - call.arguments.len()) as u64;
            u32::from_le_bytes([0, 1, 2, 3].map(|at| (call.read_byte)(address + at).unwrap_or(0)))
        })
    }

    /// A pointer, a size or a handle.
    pub fn wide(&mut self) -> u64 {
        self.taken = self.taken.next_multiple_of(2);
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    /// Gives a result through a pointer of the caller's.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result {
        require(address != 0, INVALID_VALUE)?;
        let mut places = (0..).map(|at| address.wrapping_add(at)).zip(bytes);
        let is_written = places.all(|(address, &byte)| (self.call.write_byte)(address, byte));
        let message = || format!("illegal address: the device runtime writes to {address:#x}");
        if is_written { Ok(()) } else { Err(Failure::Fault(message())) }
    }
}
