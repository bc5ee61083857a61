//! Calls of external functions.

use std::cell::RefCell;

use lanes::{Mask, lanes_of};

use super::barrier::Arrival;
use super::convergence::{Group, Until};
use super::grid::Grid;
use super::grid_barrier::{FOR_THE_BLOCK, GET_HANDLE, SYNCHRONIZE};
use super::warp::Warp;
use crate::fault::Trap;
use crate::geometry::coordinates;
use crate::memory::LOCAL_WINDOW;
use crate::registers::VReg;
use crate::space::StateSpace;
use crate::{AccessKind, Call, Dim3, FaultKind};

impl Warp {
    /// Arguments are in R4 onward, and the result goes to R4 and R5. `callers` has the basic block
    /// that follows the call. Returns those of its lanes that now wait there.
    pub(super) fn call_external(
        &mut self,
        grid: &Grid,
        block: Dim3,
        external: u32,
        callers: Group,
    ) -> Result<Mask, Trap> {
        let function = grid.program.code.external_name(external);
        let registers: [_; 12] = std::array::from_fn(|at| grid.program.vreg_of(4 + at as u8));
        let stack_pointer = grid.program.vreg_of(1);
        let state = &mut *self.state;
        let spaces = RefCell::new(&mut state.spaces);
        let mut trap: Option<Trap> = None;
        let mut waiting = 0;
        for lane in lanes_of(callers.lanes) {
            let read_byte = |address| {
                let mut spaces = spaces.borrow_mut();
                let location =
                    spaces.locate(StateSpace::Generic, AccessKind::Load, address, 1, lane);
                location.ok().map(|location| location.read()[0] as u8)
            };
            let write_byte = |address, byte: u8| {
                let mut spaces = spaces.borrow_mut();
                let location =
                    spaces.locate(StateSpace::Generic, AccessKind::Store, address, 1, lane);
                location.map(|location| location.write(&[byte.into()])).is_ok()
            };
            let value = |vreg: Option<VReg>| vreg.map_or(0, |vreg| state.file[vreg][lane]);
            let call = Call {
                arguments: registers.map(value),
                stack: LOCAL_WINDOW + u64::from(value(stack_pointer)),
                block,
                thread: coordinates(u64::from(32 * self.number) + lane as u64, grid.launch.block),
                read_byte: &read_byte,
                write_byte: &write_byte,
            };
            let outcome = match function {
                GET_HANDLE => Ok(grid.launch.cooperative.into()),
                SYNCHRONIZE => {
                    self.syncs_grid = Some(state.instruction);
                    waiting |= Mask::from(call.arguments[2] & FOR_THE_BLOCK == 0) << lane;
                    Ok(0)
                }
                _ => grid.launch.externals.call(function, &call),
            };
            match outcome {
                Ok(result) => {
                    for (vreg, word) in registers.iter().zip([result as u32, (result >> 32) as u32])
                    {
                        vreg.inspect(|&vreg| state.file[vreg][lane] = word);
                    }
                }
                Err(message) => {
                    let kind = FaultKind::External { function: function.to_owned(), message };
                    trap.get_or_insert(Trap { kind, lanes: 0 }).lanes |= 1 << lane;
                }
            }
        }
        if waiting != 0 {
            let arrival =
                Arrival { id: 0, threads: 0, waits: true, reduction: None, votes: [0; 2] };
            self.lanes.park(Group { lanes: waiting, ..callers }, Until::Barrier(arrival));
        }
        trap.map_or(Ok(waiting), Err)
    }
}
