//! Setting memory to one value.

use cuda_model::Handle;
use cuda_model::error::Status;
use cuda_model::memory::arrays::Extent;
use cuda_model::memory::{Fill, Region};

use super::copy::Pitched;
use crate::entry::Call;

/// `width` counts elements, whose size the driver's calls have in their names.
fn fill_rows(
    call: Call,
    address: u64,
    pitch: u64,
    value: u32,
    [width, height]: [u64; 2],
    stream: Option<Handle>,
) -> Status {
    let element_bytes = match call.name() {
        name if name.contains("D32") => 4,
        name if name.contains("D16") => 2,
        _ => 1,
    };
    let fill = Fill::rows(Region::rows(address, pitch, true), value, element_bytes, width, height)?;
    call.session()?.fill(fill, stream)
}

fn fill_slices(
    call: Call,
    memory: Pitched,
    value: u32,
    extent: Extent,
    stream: Option<Handle>,
) -> Status {
    let fill = Fill { region: memory.region(true), extent: extent.0, value, element_bytes: 1 };
    call.session()?.fill(fill, stream)
}

export!(
    #[names(cudaMemset, cuMemsetD8_v2, cuMemsetD16_v2, cuMemsetD32_v2)]
    fn row(call: Call, address: u64, value: u32, count: u64) -> Status {
        fill_rows(call, address, 0, value, [count, 1], None)
    }

    #[names(cudaMemsetAsync, cuMemsetD8Async, cuMemsetD16Async, cuMemsetD32Async)]
    fn row_in_stream(call: Call, address: u64, value: u32, count: u64, stream: Handle) -> Status {
        fill_rows(call, address, 0, value, [count, 1], Some(stream))
    }

    #[names(cudaMemset2D, cuMemsetD2D8_v2, cuMemsetD2D16_v2, cuMemsetD2D32_v2)]
    fn rows(call: Call, address: u64, pitch: u64, value: u32, width: u64, height: u64) -> Status {
        fill_rows(call, address, pitch, value, [width, height], None)
    }

    #[names(cudaMemset2DAsync, cuMemsetD2D8Async, cuMemsetD2D16Async, cuMemsetD2D32Async)]
    fn rows_in_stream(
        call: Call,
        address: u64,
        pitch: u64,
        value: u32,
        width: u64,
        height: u64,
        stream: Handle,
    ) -> Status {
        fill_rows(call, address, pitch, value, [width, height], Some(stream))
    }

    #[names(cudaMemset3D)]
    fn slices(call: Call, memory: Pitched, value: u32, extent: Extent) -> Status {
        fill_slices(call, memory, value, extent, None)
    }

    #[names(cudaMemset3DAsync)]
    fn slices_in_stream(
        call: Call,
        memory: Pitched,
        value: u32,
        extent: Extent,
        stream: Handle,
    ) -> Status {
        fill_slices(call, memory, value, extent, Some(stream))
    }
);
