//! The things that a stream or a graph can be asked to do.

use std::sync::Arc;

use device::{Kernel, Shape};
use sim::{Buffer, Memory};

use crate::attributes::Attributes;
use crate::error::{Error, Failure, Result};
use crate::handle::Handle;
use crate::memory::{Fill, Transfer, WordOperation};

#[derive(Clone)]
pub enum Work {
    Kernel(KernelCall),
    Compute(Computation),
    Copy(Transfer),
    Fill(Fill),
    Words(Vec<WordOperation>),
    Host(HostCall),
    Graph(Handle),
    Empty,
    WaitEvent(Handle),
    RecordEvent(Handle),
    /// The addresses are the node's for as long as it lasts, and are memory until they are freed.
    Allocate(Arc<Buffer>),
    Free(u64),
    Conditional(Conditional),
}

/// A launch that has been checked, with its own copy of the arguments.
#[derive(Clone)]
pub struct KernelCall {
    /// As the program named it.
    pub function: Handle,
    /// The module that holds its code, and the context of that.
    pub(crate) module: Handle,
    pub(crate) context: Handle,
    pub kernel: Arc<Kernel>,
    pub(crate) max_dynamic_shared: u32,
    pub(crate) cluster_rules: device::ClusterRules,
    pub shape: Shape,
    pub attributes: Attributes,
    pub parameters: Vec<u8>,
}

/// Work on device memory that the host does in the place of a library's kernels. It is ordered as a
/// kernel is, and is not profiled.
#[derive(Clone)]
pub struct Computation {
    pub name: &'static str,
    pub run: Arc<Compute>,
}

pub type Compute = dyn Fn(&Memory) -> std::result::Result<(), Failure> + Send + Sync;

/// `cudaHostNodeParams`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub function: Option<extern "C" fn(u64)>,
    pub data: u64,
}

/// A node that runs a graph, or not, or again, as kernels say with `cudaGraphSetConditional`.
#[derive(Clone)]
pub struct Conditional {
    pub(crate) condition: Handle,
    pub(crate) kind: ConditionalKind,
    /// The program holds a pointer to these.
    pub graphs: Arc<[Handle]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ConditionalKind {
    If,
    While,
    Switch,
}

impl Work {
    /// Its number in `cudaGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Work::Kernel(_) | Work::Compute(_) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) => 2,
            Work::Host(_) => 3,
            Work::Graph(_) => 4,
            Work::Empty => 5,
            Work::WaitEvent(_) => 6,
            Work::RecordEvent(_) => 7,
            Work::Allocate(_) => 10,
            Work::Free(_) => 11,
            Work::Words(_) => 12,
            Work::Conditional(_) => 13,
        }
    }

    /// The graphs that its node owns.
    pub(crate) fn graphs(&self) -> &[Handle] {
        match self {
            Work::Graph(child) => std::slice::from_ref(child),
            Work::Conditional(conditional) => &conditional.graphs,
            _ => &[],
        }
    }
}

impl ConditionalKind {
    /// From its number in `cudaGraphConditionalNodeType`, and the number of its bodies.
    pub fn of(number: u32, bodies: u32) -> Result<ConditionalKind> {
        match (number, bodies) {
            (0, 1 | 2) => Ok(ConditionalKind::If),
            (1, 1) => Ok(ConditionalKind::While),
            (2, 1..) => Ok(ConditionalKind::Switch),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}

impl Conditional {
    pub(crate) fn has_form_of(&self, other: &Conditional) -> bool {
        (self.kind, self.graphs.len()) == (other.kind, other.graphs.len())
    }

    /// The index of the body that runs, if there is such a body.
    pub(crate) fn body_for(&self, value: u32) -> usize {
        match self.kind {
            ConditionalKind::If | ConditionalKind::While => usize::from(value == 0),
            ConditionalKind::Switch => value as usize,
        }
    }
}
