//! Hints about managed memory.

use cuda_model::Handle;
use cuda_model::error::{Status, require};
use cuda_model::memory::{Location, NO_DEVICE};

use crate::entry::Call;
use crate::ffi::List;

const ACCESSED_BY: u32 = 3;

/// The older calls have a device's ordinal in the place of a location.
fn location_in(call: Call, argument: Location) -> Location {
    match argument.kind as i32 {
        _ if call.is_newer_form() => argument,
        id if id == Location::HOST.id => Location::HOST,
        id => Location { id, ..Location::DEVICE },
    }
}

export!(
    #[names(cudaMemAdvise, cudaMemAdvise_v2, cuMemAdvise, cuMemAdvise_v2)]
    fn advise(call: Call, start: u64, bytes: u64, advice: u32, location: Location) -> Status {
        call.session()?.advise(start, bytes, advice, location_in(call, location))
    }

    /// The newer form has flags before the stream.
    #[names(
        cudaMemPrefetchAsync,
        cudaMemPrefetchAsync_v2,
        cuMemPrefetchAsync,
        cuMemPrefetchAsync_v2
    )]
    fn prefetch(
        call: Call,
        start: u64,
        bytes: u64,
        location: Location,
        fourth: u64,
        fifth: Handle,
    ) -> Status {
        let (flags, stream) =
            if call.is_newer_form() { (fourth as u32, fifth) } else { (0, Handle(fourth)) };
        require(flags == 0)?;
        let mut session = call.session()?;
        session.uncaptured_stream(stream)?;
        session.prefetch(start, bytes, location_in(call, location))
    }

    #[names(cudaMemRangeGetAttribute, cuMemRangeGetAttribute)]
    unsafe fn get_attribute(
        call: Call,
        result: List<i32>,
        size: usize,
        attribute: u32,
        start: u64,
        bytes: u64,
    ) -> Status {
        require(size == 4 || attribute == ACCESSED_BY && size > 0 && size.is_multiple_of(4))?;
        let values = call.session()?.range_attribute(start, bytes, attribute)?;
        // SAFETY: the size is the result's, in bytes.
        unsafe {
            result.fill(values.into_iter().chain(std::iter::repeat(NO_DEVICE)).take(size / 4))
        }
    }

    #[names(cudaMemRangeGetAttributes, cuMemRangeGetAttributes)]
    unsafe fn get_attributes(
        call: Call,
        results: List<List<i32>>,
        sizes: List<usize>,
        attributes: List<u32>,
        count: usize,
        start: u64,
        bytes: u64,
    ) -> Status {
        (0..count).try_for_each(|index| {
            // SAFETY: the count is that of each list, and each size is its result's.
            unsafe {
                get_attribute(
                    call,
                    results.at(index)?,
                    sizes.at(index)?,
                    attributes.at(index)?,
                    start,
                    bytes,
                )
            }
        })
    }

    #[names(cudaStreamAttachMemAsync, cuStreamAttachMemAsync)]
    fn attach(call: Call, stream: Handle, start: u64, length: u64, flags: u32) -> Status {
        call.session()?.attach(stream, start, length, flags)
    }
);
