//! From lowered code to code on registers, and what can be told of its conditionals.

pub(crate) mod allocate;
pub(crate) mod bounds;
pub(crate) mod branches;
pub(crate) mod cfg;
pub(crate) mod dependence;
pub(crate) mod fuse;
pub(crate) mod gates;
pub(crate) mod loops;
pub(crate) mod precompute;
pub(crate) mod promote;
pub(crate) mod simplify;
