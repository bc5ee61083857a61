//! How code refers to things outside its own section.

/// The addresses that a loader gave to things.
pub struct Linkage<'a> {
    /// Of any symbol: a variable, a code section or an external function. Code needs addresses
    /// only where it is called or pointed to, and they need not be memory.
    pub address_of: &'a dyn Fn(&str) -> Option<u64>,
    /// The functions to leave to [`crate::Externals`].
    pub externals: &'a [&'a str],
}

impl Linkage<'_> {
    /// For code that refers to nothing outside its one section.
    pub const NONE: Linkage<'static> = Linkage { address_of: &|_| None, externals: &[] };
}
