//! Many copies or hints in one call.

use cuda_model::Handle;
use cuda_model::error::{Error, Result, Status, require};
use cuda_model::memory::{Location, Region, SourceOrder, Transfer};

use crate::entry::Call;
use crate::ffi::{In, List};

/// `cudaMemcpyAttributes`
#[derive(Clone, Copy)]
#[repr(C)]
struct CopyAttributes {
    source_order: u32,
    hints: [u32; 5],
}

impl CopyAttributes {
    fn source_order(self) -> Result<SourceOrder> {
        match self.source_order {
            1 => Ok(SourceOrder::InStream),
            2 => Ok(SourceOrder::DuringCall),
            3 => Ok(SourceOrder::AnyTime),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}

/// Gives each index its value, where each value holds from its own first index to that of the next.
///
/// # Safety
/// The count is that of both lists.
unsafe fn by_index<T: Copy>(
    values: List<T>,
    firsts: List<usize>,
    count: usize,
) -> Result<impl Fn(usize) -> T> {
    // SAFETY: the same contract.
    let (values, firsts) = unsafe { (values.to_vec(count)?, firsts.to_vec(count)?) };
    require(firsts.first() == Some(&0) && firsts.is_sorted())?;
    Ok(move |index| values[firsts.partition_point(|&first| first <= index) - 1])
}

fn by_address(to: u64, from: u64, bytes: u64) -> Transfer {
    Transfer::linear(Region::row(to, false), Region::row(from, false), bytes)
}

export!(
    /// The older form has a place for the index of a failure before the stream.
    #[names(cudaMemcpyBatchAsync, cuMemcpyBatchAsync, cuMemcpyBatchAsync_v2)]
    unsafe fn copy(
        call: Call,
        targets: List<u64>,
        sources: List<u64>,
        sizes: List<u64>,
        count: usize,
        attributes: List<CopyAttributes>,
        firsts: List<usize>,
        attribute_count: usize,
        eighth: Handle,
        ninth: Handle,
    ) -> Status {
        let stream = if call.is_newer_form() { eighth } else { ninth };
        let ends =
            // SAFETY: the count is that of each list.
            unsafe { targets.to_vec(count) }?.into_iter().zip(unsafe { sources.to_vec(count) }?);
        // SAFETY: the count is that of each list.
        let copies = ends.zip(unsafe { sizes.to_vec(count) }?);
        // SAFETY: the count is that of both lists.
        let attributes_of = unsafe { by_index(attributes, firsts, attribute_count) }?;
        let copies = copies.enumerate().map(|(index, ((to, from), bytes))| {
            Ok((by_address(to, from, bytes), attributes_of(index).source_order()?))
        });
        call.session()?.copy_batch(&copies.collect::<Result<Vec<_>>>()?, stream)
    }

    #[names(cudaMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync)]
    unsafe fn copy_one(
        call: Call,
        to: u64,
        from: u64,
        bytes: u64,
        attributes: In<CopyAttributes>,
        stream: Handle,
    ) -> Status {
        let order = attributes.get()?.source_order()?;
        call.session()?.copy_in_order(by_address(to, from, bytes), order, stream)
    }

    #[names(
        cudaMemPrefetchBatchAsync,
        cudaMemDiscardAndPrefetchBatchAsync,
        cuMemPrefetchBatchAsync,
        cuMemDiscardAndPrefetchBatchAsync
    )]
    unsafe fn prefetch(
        call: Call,
        starts: List<u64>,
        sizes: List<u64>,
        count: usize,
        locations: List<Location>,
        firsts: List<usize>,
        location_count: usize,
        flags: u64,
        stream: Handle,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { discard(call, starts, sizes, count, flags, stream) }?;
        // SAFETY: the count is that of both lists.
        let location_of = unsafe { by_index(locations, firsts, location_count) }?;
        let mut session = call.session()?;
        let ranges =
            // SAFETY: the count is that of each list.
            unsafe { starts.to_vec(count) }?.into_iter().zip(unsafe { sizes.to_vec(count) }?);
        ranges.enumerate().try_for_each(|(index, (start, bytes))| {
            session.prefetch(start, bytes, location_of(index))
        })
    }

    /// Discarded memory may hold anything, so it keeps what it has.
    #[names(cudaMemDiscardBatchAsync, cuMemDiscardBatchAsync)]
    unsafe fn discard(
        call: Call,
        starts: List<u64>,
        sizes: List<u64>,
        count: usize,
        flags: u64,
        stream: Handle,
    ) -> Status {
        require(flags == 0)?;
        let mut session = call.session()?;
        session.check_batch_stream(stream)?;
        let mut ranges =
            // SAFETY: the count is that of each list.
            unsafe { starts.to_vec(count) }?.into_iter().zip(unsafe { sizes.to_vec(count) }?);
        ranges.try_for_each(|(start, bytes)| session.managed_range(start, bytes).map(drop))
    }
);
