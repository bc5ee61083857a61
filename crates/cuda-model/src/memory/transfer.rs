//! Copies and fills of rows of bytes, which is what all those in the API come down to, and
//! operations on single words.

use sim::Allocation;

use crate::error::{Error, Result, Status, require, require_or};
use crate::host::Host;

/// Rows of bytes in memory.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    pub pitch: u64,
    /// In each slice.
    pub rows: u64,
    /// Whether the call says so. If not, it may still be.
    pub on_device: bool,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub target: Region,
    pub source: Region,
    /// Bytes in a row, rows, and slices.
    pub extent: [u64; 3],
}

#[derive(Clone, Copy)]
pub struct Fill {
    pub region: Region,
    /// Bytes in a row, rows, and slices.
    pub extent: [u64; 3],
    pub value: u32,
    /// How many of the value's bytes repeat.
    pub element_bytes: u32,
}

/// `cudaMemcpySrcAccessOrder`: when a copy may read its source.
#[derive(Clone, Copy)]
pub enum SourceOrder {
    InStream,
    DuringCall,
    AnyTime,
}

/// An aligned word of 4 or 8 bytes.
#[derive(Clone, Copy)]
pub struct Word {
    pub address: u64,
    pub bytes: u32,
}

/// What `cuStreamWriteValue32`, `cuStreamWaitValue32` and their kin put in a stream.
#[derive(Clone, Copy)]
pub enum WordOperation {
    Write(Word, u64),
    Wait(Word, Comparison, u64),
}

/// `CUstreamWaitValue_flags`
#[derive(Clone, Copy)]
pub enum Comparison {
    /// Cyclic, so that a counter may wrap round.
    AtLeast,
    Equal,
    And,
    Nor,
}

impl Region {
    pub fn rows(address: u64, pitch: u64, on_device: bool) -> Region {
        Region { address, pitch, rows: u64::MAX, on_device }
    }

    pub fn row(address: u64, on_device: bool) -> Region {
        Region::rows(address, u64::MAX, on_device)
    }

    /// The region that is this many bytes, rows and slices further.
    pub fn at(self, [x, y, z]: [u64; 3]) -> Region {
        let row = z.saturating_mul(self.rows).saturating_add(y);
        let address = row.saturating_mul(self.pitch).saturating_add(x).saturating_add(self.address);
        Region { address, ..self }
    }

    /// Checks all that can be: nothing is known of the program's own memory. `allocation` is the
    /// one at its address.
    pub(crate) fn check(self, extent: [u64; 3], allocation: Option<Allocation>) -> Status {
        let [width, height, depth] = extent;
        if extent.contains(&0) {
            return Ok(());
        }
        require_or(width <= self.pitch || height == 1 && depth == 1, Error::INVALID_PITCH)?;
        require(self.address != 0 && (height <= self.rows || depth == 1))?;
        let end = self.at([width, height - 1, depth - 1]).address;
        match allocation {
            Some(allocation) => require(end <= allocation.address + allocation.bytes),
            None => require(!self.on_device && end < i64::MAX as u64),
        }
    }

    /// Where each row of `extent` starts.
    fn starts(self, extent: [u64; 3]) -> impl Iterator<Item = u64> {
        let [_, height, depth] = if extent.contains(&0) { [0; 3] } else { extent };
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| [0, y, z]));
        rows.map(move |row| self.at(row).address)
    }
}

impl Transfer {
    pub fn linear(target: Region, source: Region, bytes: u64) -> Transfer {
        Transfer { target, source, extent: [bytes, 1, 1] }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.extent.into_iter().fold(1, u64::saturating_mul)
    }

    pub(crate) fn perform(&self, host: &dyn Host) {
        for (to, from) in self.target.starts(self.extent).zip(self.source.starts(self.extent)) {
            host.copy(to, from, self.extent[0]);
        }
    }

    /// The source's rows, packed. The transfer is not empty.
    pub(crate) fn stage(&self, host: &dyn Host) -> Vec<u8> {
        let mut staged = vec![0; self.bytes() as usize];
        let rows = staged.chunks_mut(self.extent[0] as usize);
        self.source.starts(self.extent).zip(rows).for_each(|(from, row)| host.read(from, row));
        staged
    }

    pub(crate) fn perform_from(&self, staged: &[u8], host: &dyn Host) {
        let rows = staged.chunks(self.extent[0] as usize);
        self.target.starts(self.extent).zip(rows).for_each(|(to, row)| host.write(to, row));
    }
}

impl Fill {
    /// `width` counts elements.
    pub fn rows(
        region: Region,
        value: u32,
        element_bytes: u32,
        width: u64,
        height: u64,
    ) -> Result<Fill> {
        require(matches!(element_bytes, 1 | 2 | 4))?;
        require(region.address.is_multiple_of(element_bytes.into()))?;
        let extent = [width.saturating_mul(element_bytes.into()), height, 1];
        Ok(Fill { region, extent, value, element_bytes })
    }

    pub(crate) fn perform(&self, host: &dyn Host) {
        let element = &self.value.to_le_bytes()[..self.element_bytes as usize];
        self.region.starts(self.extent).for_each(|to| host.fill(to, self.extent[0], element));
    }
}

impl WordOperation {
    pub(crate) fn word(self) -> Word {
        let (WordOperation::Write(word, _) | WordOperation::Wait(word, ..)) = self;
        word
    }

    /// False for a wait that must go on.
    pub(crate) fn attempt(self, host: &dyn Host) -> bool {
        match self {
            WordOperation::Write(Word { address, bytes }, value) => {
                host.store(address, bytes, value);
                true
            }
            WordOperation::Wait(Word { address, bytes }, comparison, value) => {
                comparison.holds(host.load(address, bytes), value, bytes)
            }
        }
    }
}

impl Comparison {
    fn holds(self, found: u64, given: u64, bytes: u32) -> bool {
        // At the top of 64 bits, words of both sizes wrap round alike.
        let unused = 64 - 8 * bytes;
        let (found, given) = (found << unused, given << unused);
        match self {
            Comparison::AtLeast => found.wrapping_sub(given) as i64 >= 0,
            Comparison::Equal => found == given,
            Comparison::And => found & given != 0,
            Comparison::Nor => !(found | given) >> unused != 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_wrap_round_at_the_size_of_the_word() {
        assert!(Comparison::AtLeast.holds(1, 0xffff_fffe, 4));
        assert!(!Comparison::AtLeast.holds(1, 0xffff_fffe, 8));
        assert!(!Comparison::Nor.holds(0xffff_0000, 0xffff, 4));
        assert!(Comparison::Nor.holds(0xffff_0000, 0xffff, 8));
    }

    #[test]
    fn rows_must_end_within_their_allocation() {
        let allocation = Some(Allocation { address: 0x1000, bytes: 100 });
        let region = Region::rows(0x1000, 40, true);
        assert_eq!(region.check([20, 3, 1], allocation), Ok(()));
        assert_eq!(region.check([21, 3, 1], allocation), Err(Error::INVALID_VALUE));
        assert_eq!(region.check([41, 2, 1], allocation), Err(Error::INVALID_PITCH));
        assert_eq!(region.check([1, 1, 1], None), Err(Error::INVALID_VALUE));
    }
}
