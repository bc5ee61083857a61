//! How much memory graphs have allocated.

use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status};

use crate::entry::Call;
use crate::ffi::{In, Out};

// `cudaGraphMemAttributeType`
const USED: u32 = 0;
const MOST_USED: u32 = 1;
const RESERVED: u32 = 2;
const MOST_RESERVED: u32 = 3;

export!(
    #[names(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute)]
    fn get_bytes(call: Call, device: i32, attribute: u32, bytes: Out<u64>) -> Status {
        check_ordinal(device)?;
        let usage = &call.session()?.allocations.in_graphs;
        bytes.set(match attribute {
            USED | RESERVED => usage.kept,
            MOST_USED => usage.most_used,
            MOST_RESERVED => usage.most_reserved,
            _ => return Err(Error::INVALID_VALUE),
        })
    }

    #[names(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute)]
    fn reset_most(call: Call, device: i32, attribute: u32, bytes: In<u64>) -> Status {
        check_ordinal(device)?;
        let usage = &mut call.session()?.allocations.in_graphs;
        match (attribute, bytes.get()?) {
            (MOST_USED, 0) => usage.most_used = usage.kept,
            (MOST_RESERVED, 0) => usage.most_reserved = usage.kept,
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }

    #[names(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim)]
    fn trim(call: Call, device: i32) -> Status {
        check_ordinal(device)?;
        call.session()?.allocations.in_graphs.trim();
        Ok(())
    }
);
