//! The runtime API's copies.

use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Result, Status, require, require_or};
use cuda_model::memory::arrays::Extent;
use cuda_model::memory::{Region, Transfer};
use cuda_model::{Handle, Session};

use super::transfer::export_copies;
use crate::entry::Call;
use crate::ffi::In;

/// `cudaMemcpyKind`
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Direction(u32);

/// `cudaPitchedPtr`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// `cudaMemcpy3DParms`. Where there is an array, widths count its elements and not bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3d {
    source: Side,
    target: Side,
    extent: Extent,
    direction: Direction,
}

/// `cudaMemcpy3DPeerParms`
#[derive(Clone, Copy)]
#[repr(C)]
struct PeerCopy3d {
    source: Side,
    source_device: i32,
    target: Side,
    target_device: i32,
    extent: Extent,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side {
    array: Handle,
    position: [u64; 3],
    memory: Pitched,
}

impl Direction {
    const BY_ADDRESS: Direction = Direction(4);

    /// Whether the target and the source are said to be on the device.
    fn sides(self) -> Result<(bool, bool)> {
        require_or(self.0 <= Direction::BY_ADDRESS.0, Error::INVALID_COPY_DIRECTION)?;
        Ok((self.0 & 1 != 0, self.0 & 2 != 0))
    }

    /// For a copy to the device: whether its source is said to be there too.
    fn inward(self) -> Result<bool> {
        let (target, source) = self.sides()?;
        require_or(target || self == Direction::BY_ADDRESS, Error::INVALID_COPY_DIRECTION)?;
        Ok(source)
    }

    /// For a copy from the device: whether its target is said to be there too.
    fn outward(self) -> Result<bool> {
        let (target, source) = self.sides()?;
        require_or(source || self == Direction::BY_ADDRESS, Error::INVALID_COPY_DIRECTION)?;
        Ok(target)
    }

    pub fn linear(self, to: u64, from: u64, bytes: u64) -> Result<Transfer> {
        let (target, source) = self.sides()?;
        Ok(Transfer::linear(Region::row(to, target), Region::row(from, source), bytes))
    }
}

impl Pitched {
    pub fn region(self, on_device: bool) -> Region {
        Region { address: self.address, pitch: self.pitch, rows: self.height, on_device }
    }
}

impl Copy3d {
    pub fn transfer(self, session: &Session) -> Result<Transfer> {
        let arrays = &session.arrays;
        let element = |side: Side| Some(arrays.get(side.array).ok()?.format.bytes());
        let mut extent = self.extent.0;
        extent[0] =
            extent[0].saturating_mul(element(self.source).or(element(self.target)).unwrap_or(1));
        let region = |side: Side, on_device| {
            require((side.array == Handle::NULL) != (side.memory.address == 0))?;
            if side.array == Handle::NULL {
                return Ok(side.memory.region(on_device).at(side.position));
            }
            let (array, [x, y, z]) = (arrays.get(side.array)?, side.position);
            array.region([x.saturating_mul(array.format.bytes()), y, z], extent)
        };
        let (target, source) = self.direction.sides()?;
        Ok(Transfer {
            target: region(self.target, target)?,
            source: region(self.source, source)?,
            extent,
        })
    }

    pub fn of(transfer: &Transfer) -> Copy3d {
        let [width, height, _] = transfer.extent;
        let side = |Region { address, pitch, rows, .. }| {
            let or = |value, absent| if value == u64::MAX { absent } else { value };
            let memory =
                Pitched { address, pitch: or(pitch, width), width, height: or(rows, height) };
            Side { array: Handle::NULL, position: [0; 3], memory }
        };
        Copy3d {
            source: side(transfer.source),
            target: side(transfer.target),
            extent: Extent(transfer.extent),
            direction: Direction::BY_ADDRESS,
        }
    }
}

fn in_symbol(session: &mut Session, symbol: u64, offset: u64, bytes: u64) -> Result<Region> {
    let variable = session.registered_variable(symbol)?;
    require(offset.saturating_add(bytes) <= variable.size)?;
    Ok(Region::row(variable.address + offset, true))
}

fn in_array(session: &Session, array: Handle, x: u64, y: u64, extent: [u64; 3]) -> Result<Region> {
    session.arrays.get(array)?.region([x, y, 0], extent)
}

/// For the old calls whose bytes run on from one row of an array into the next.
fn along_array(session: &Session, array: Handle, x: u64, y: u64) -> Result<Region> {
    in_array(session, array, x, y, [0; 3])
}

export_copies!(
    #[names(cudaMemcpy)]
    #[in_stream(cudaMemcpyAsync)]
    fn plain(
        _session: &mut Session,
        to: u64,
        from: u64,
        bytes: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        direction.linear(to, from, bytes)
    }

    #[names(cudaMemcpyPeer)]
    #[in_stream(cudaMemcpyPeerAsync)]
    fn between_devices(
        _session: &mut Session,
        to: u64,
        to_device: i32,
        from: u64,
        from_device: i32,
        bytes: u64,
    ) -> Result<Transfer> {
        check_ordinal(to_device | from_device)?;
        Ok(Transfer::linear(Region::row(to, true), Region::row(from, true), bytes))
    }

    #[names(cudaMemcpy2D)]
    #[in_stream(cudaMemcpy2DAsync)]
    fn rows(
        _session: &mut Session,
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let (target, source) = direction.sides()?;
        let (target, source) =
            (Region::rows(to, to_pitch, target), Region::rows(from, from_pitch, source));
        Ok(Transfer { target, source, extent: [width, height, 1] })
    }

    #[names(cudaMemcpy3D)]
    #[in_stream(cudaMemcpy3DAsync)]
    fn slices(session: &mut Session, parameters: In<Copy3d>) -> Result<Transfer> {
        parameters.get()?.transfer(session)
    }

    #[names(cudaMemcpy3DPeer)]
    #[in_stream(cudaMemcpy3DPeerAsync)]
    fn slices_between_devices(
        session: &mut Session,
        parameters: In<PeerCopy3d>,
    ) -> Result<Transfer> {
        let PeerCopy3d { source, source_device, target, target_device, extent } =
            parameters.get()?;
        check_ordinal(source_device | target_device)?;
        Copy3d { source, target, extent, direction: Direction::BY_ADDRESS }.transfer(session)
    }

    #[names(cudaMemcpyToSymbol)]
    #[in_stream(cudaMemcpyToSymbolAsync)]
    pub fn to_symbol(
        session: &mut Session,
        symbol: u64,
        from: u64,
        bytes: u64,
        offset: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let target = in_symbol(session, symbol, offset, bytes)?;
        Ok(Transfer::linear(target, Region::row(from, direction.inward()?), bytes))
    }

    #[names(cudaMemcpyFromSymbol)]
    #[in_stream(cudaMemcpyFromSymbolAsync)]
    pub fn from_symbol(
        session: &mut Session,
        to: u64,
        symbol: u64,
        bytes: u64,
        offset: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let source = in_symbol(session, symbol, offset, bytes)?;
        Ok(Transfer::linear(Region::row(to, direction.outward()?), source, bytes))
    }

    #[names(cudaMemcpy2DToArray)]
    #[in_stream(cudaMemcpy2DToArrayAsync)]
    fn rows_to_array(
        session: &mut Session,
        array: Handle,
        x: u64,
        y: u64,
        from: u64,
        pitch: u64,
        width: u64,
        height: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let (source, extent) = (Region::rows(from, pitch, direction.inward()?), [width, height, 1]);
        Ok(Transfer { target: in_array(session, array, x, y, extent)?, source, extent })
    }

    #[names(cudaMemcpy2DFromArray)]
    #[in_stream(cudaMemcpy2DFromArrayAsync)]
    fn rows_from_array(
        session: &mut Session,
        to: u64,
        pitch: u64,
        array: Handle,
        x: u64,
        y: u64,
        width: u64,
        height: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let (target, extent) = (Region::rows(to, pitch, direction.outward()?), [width, height, 1]);
        Ok(Transfer { target, source: in_array(session, array, x, y, extent)?, extent })
    }

    #[names(cudaMemcpyToArray)]
    #[in_stream(cudaMemcpyToArrayAsync)]
    fn to_array(
        session: &mut Session,
        array: Handle,
        x: u64,
        y: u64,
        from: u64,
        bytes: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let source = Region::row(from, direction.inward()?);
        Ok(Transfer::linear(along_array(session, array, x, y)?, source, bytes))
    }

    #[names(cudaMemcpyFromArray)]
    #[in_stream(cudaMemcpyFromArrayAsync)]
    fn from_array(
        session: &mut Session,
        to: u64,
        array: Handle,
        x: u64,
        y: u64,
        bytes: u64,
        direction: Direction,
    ) -> Result<Transfer> {
        let target = Region::row(to, direction.outward()?);
        Ok(Transfer::linear(target, along_array(session, array, x, y)?, bytes))
    }
);

export!(
    #[names(cudaMemcpy2DArrayToArray)]
    fn rows_between_arrays(
        call: Call,
        to: Handle,
        to_x: u64,
        to_y: u64,
        from: Handle,
        from_x: u64,
        from_y: u64,
        width: u64,
        height: u64,
    ) -> Status {
        let session = &mut call.session_despite_fault()?;
        let extent = [width, height, 1];
        let target = in_array(session, to, to_x, to_y, extent)?;
        let transfer =
            Transfer { target, source: in_array(session, from, from_x, from_y, extent)?, extent };
        session.copy(transfer)
    }

    #[names(cudaMemcpyArrayToArray)]
    fn between_arrays(
        call: Call,
        to: Handle,
        to_x: u64,
        to_y: u64,
        from: Handle,
        from_x: u64,
        from_y: u64,
        bytes: u64,
    ) -> Status {
        let session = &mut call.session_despite_fault()?;
        let target = along_array(session, to, to_x, to_y)?;
        let transfer = Transfer::linear(target, along_array(session, from, from_x, from_y)?, bytes);
        session.copy(transfer)
    }
);
