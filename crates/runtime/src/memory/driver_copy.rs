//! The driver API's copies.

use cuda_model::error::{Error, Result, Status};
use cuda_model::memory::{Region, Transfer};
use cuda_model::{Handle, Session};

use super::transfer::export_copies;
use crate::entry::Call;
use crate::ffi::In;

/// Where one side of a copy is. `memory_type` says which of the rest counts.
#[derive(Clone, Copy)]
#[repr(C)]
struct Storage {
    memory_type: u32,
    host: u64,
    device: u64,
    array: Handle,
}

/// `CUDA_MEMCPY2D`
#[derive(Clone, Copy)]
#[repr(C)]
struct DriverCopy2d {
    source: Side2d,
    target: Side2d,
    width: u64,
    height: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side2d {
    x: u64,
    y: u64,
    storage: Storage,
    pitch: u64,
}

/// `CUDA_MEMCPY3D`, and `CUDA_MEMCPY3D_PEER`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DriverCopy3d {
    source: Side3d,
    target: Side3d,
    extent: [u64; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side3d {
    position: [u64; 3],
    level: u64,
    storage: Storage,
    context: Handle,
    pitch: u64,
    rows: u64,
}

impl Side2d {
    fn in_3d(self) -> Side3d {
        let Side2d { x, y, storage, pitch } = self;
        Side3d { position: [x, y, 0], level: 0, storage, context: Handle::NULL, pitch, rows: 0 }
    }
}

impl Side3d {
    fn region(self, session: &Session, extent: [u64; 3]) -> Result<Region> {
        let Side3d { position, storage, pitch, rows, .. } = self;
        let (address, on_device) = match storage.memory_type {
            1 => (storage.host, false),
            2 => (storage.device, true),
            3 => return session.arrays.get(storage.array)?.region(position, extent),
            4 => (storage.device, false),
            _ => return Err(Error::INVALID_VALUE),
        };
        // Zeros mean that the rows are packed.
        let or_packed =
            |given, axis: usize| if given == 0 { position[axis] + extent[axis] } else { given };
        Ok(Region { address, pitch: or_packed(pitch, 0), rows: or_packed(rows, 1), on_device }
            .at(position))
    }
}

impl DriverCopy3d {
    pub fn of(&Transfer { source, target, extent }: &Transfer) -> DriverCopy3d {
        let side = |Region { address, pitch, rows, on_device }| {
            let (memory_type, array) = (if on_device { 2 } else { 4 }, Handle::NULL);
            let storage = Storage { memory_type, host: 0, device: address, array };
            let [pitch, rows] = [pitch, rows].map(|size| if size == u64::MAX { 0 } else { size });
            Side3d { position: [0; 3], level: 0, storage, context: Handle::NULL, pitch, rows }
        };
        DriverCopy3d { source: side(source), target: side(target), extent }
    }

    pub fn transfer(self, session: &Session) -> Result<Transfer> {
        let DriverCopy3d { source, target, extent } = self;
        Ok(Transfer {
            target: target.region(session, extent)?,
            source: source.region(session, extent)?,
            extent,
        })
    }
}

fn in_array(session: &Session, array: Handle, offset: u64, bytes: u64) -> Result<Region> {
    session.arrays.get(array)?.region([offset, 0, 0], [bytes, 1, 1])
}

export_copies!(
    #[names(cuMemcpy)]
    #[in_stream(cuMemcpyAsync)]
    fn by_address(_session: &mut Session, to: u64, from: u64, bytes: u64) -> Result<Transfer> {
        Ok(Transfer::linear(Region::row(to, false), Region::row(from, false), bytes))
    }

    #[names(cuMemcpyHtoD_v2)]
    #[in_stream(cuMemcpyHtoDAsync_v2)]
    fn to_device(_session: &mut Session, to: u64, from: u64, bytes: u64) -> Result<Transfer> {
        Ok(Transfer::linear(Region::row(to, true), Region::row(from, false), bytes))
    }

    #[names(cuMemcpyDtoH_v2)]
    #[in_stream(cuMemcpyDtoHAsync_v2)]
    fn to_host(_session: &mut Session, to: u64, from: u64, bytes: u64) -> Result<Transfer> {
        Ok(Transfer::linear(Region::row(to, false), Region::row(from, true), bytes))
    }

    #[names(cuMemcpyDtoD_v2)]
    #[in_stream(cuMemcpyDtoDAsync_v2)]
    fn on_device(_session: &mut Session, to: u64, from: u64, bytes: u64) -> Result<Transfer> {
        Ok(Transfer::linear(Region::row(to, true), Region::row(from, true), bytes))
    }

    #[names(cuMemcpyPeer)]
    #[in_stream(cuMemcpyPeerAsync)]
    fn between_contexts(
        session: &mut Session,
        to: u64,
        _to_context: Handle,
        from: u64,
        _from_context: Handle,
        bytes: u64,
    ) -> Result<Transfer> {
        on_device(session, to, from, bytes)
    }

    #[names(cuMemcpyHtoA_v2, cuMemcpyDtoA_v2)]
    #[in_stream(cuMemcpyHtoAAsync_v2)]
    fn to_array(
        session: &mut Session,
        array: Handle,
        offset: u64,
        from: u64,
        bytes: u64,
    ) -> Result<Transfer> {
        Ok(Transfer::linear(
            in_array(session, array, offset, bytes)?,
            Region::row(from, false),
            bytes,
        ))
    }

    #[names(cuMemcpyAtoH_v2, cuMemcpyAtoD_v2)]
    #[in_stream(cuMemcpyAtoHAsync_v2)]
    fn from_array(
        session: &mut Session,
        to: u64,
        array: Handle,
        offset: u64,
        bytes: u64,
    ) -> Result<Transfer> {
        Ok(Transfer::linear(
            Region::row(to, false),
            in_array(session, array, offset, bytes)?,
            bytes,
        ))
    }

    #[names(cuMemcpy2D_v2, cuMemcpy2DUnaligned_v2)]
    #[in_stream(cuMemcpy2DAsync_v2)]
    fn rows(session: &mut Session, parameters: In<DriverCopy2d>) -> Result<Transfer> {
        let DriverCopy2d { source, target, width, height } = parameters.get()?;
        let (source, target) = (source.in_3d(), target.in_3d());
        DriverCopy3d { source, target, extent: [width, height, 1] }.transfer(session)
    }

    #[names(cuMemcpy3D_v2, cuMemcpy3DPeer)]
    #[in_stream(cuMemcpy3DAsync_v2, cuMemcpy3DPeerAsync)]
    fn slices(session: &mut Session, parameters: In<DriverCopy3d>) -> Result<Transfer> {
        parameters.get()?.transfer(session)
    }
);

export!(
    #[names(cuMemcpyAtoA_v2)]
    fn between_arrays(
        call: Call,
        to: Handle,
        to_x: u64,
        from: Handle,
        from_x: u64,
        bytes: u64,
    ) -> Status {
        let session = &mut call.session_despite_fault()?;
        let target = in_array(session, to, to_x, bytes)?;
        let transfer = Transfer::linear(target, in_array(session, from, from_x, bytes)?, bytes);
        session.copy(transfer)
    }
);
