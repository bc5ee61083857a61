//! What the model needs from the process that it runs in.

use std::fs::File;
use std::ops::Range;

use device::{Image, Module, Output};
use sim::Memory;

use crate::error::{Result, Status};
use crate::handle::Handle;

/// A kernel or a variable that code from nvcc has registered.
#[derive(Clone)]
pub struct Symbol {
    pub fatbin: Handle,
    pub name: String,
}

/// The model names only two kinds of bytes: those of a live allocation, and those that the program
/// described in a call and must keep until that work is done.
pub trait Host: Sync {
    fn copy(&self, to: u64, from: u64, bytes: u64);
    fn read(&self, from: u64, into: &mut [u8]);
    fn write(&self, to: u64, from: &[u8]);
    /// Repeats an element of 1, 2 or 4 bytes.
    fn fill(&self, to: u64, bytes: u64, element: &[u8]);
    /// Reads an aligned word of 4 or 8 bytes atomically, and acquires.
    fn load(&self, from: u64, bytes: u32) -> u64;
    /// Writes such a word atomically, and releases.
    fn store(&self, to: u64, bytes: u32, value: u64);

    /// Lets kernels reach the process's own memory, which stays until it is freed from `memory`.
    /// False if it overlaps an allocation.
    fn expose(&self, memory: &mut Memory, range: Range<u64>) -> bool;
    /// Sets addresses aside that nothing may touch, and returns the first.
    fn reserve_addresses(&self, bytes: u64, alignment: u64) -> Result<u64>;
    /// For a whole reservation with nothing mapped in it.
    fn release_addresses(&self, range: Range<u64>);
    /// Puts a file, or nothing again, behind a part of a reservation.
    fn map(&self, range: Range<u64>, file: Option<&File>) -> Status;

    /// By the address of its stand-in on the host.
    fn registered_kernel(&self, address: u64) -> Option<Symbol>;
    fn registered_variable(&self, address: u64) -> Option<Symbol>;
    fn registered_image(&self, fatbin: Handle) -> Result<Image>;
    /// Tells host code where a fatbin's `__managed__` variables are.
    fn publish_managed(&self, fatbin: Handle, code: &Module) -> Status;
    /// Whether the program was built for CUDA 12, which has other codes for a few errors.
    fn is_cuda_12(&self) -> bool;

    /// Shows what kernels have printed.
    fn print(&self, output: &Output);
    /// Called first on each thread that the model starts.
    fn enter_thread(&self);
    /// Ends the process at once: with a reason if nothing can be recorded, not even the failure.
    fn end_process(&self, reason: Option<&str>) -> !;
}
