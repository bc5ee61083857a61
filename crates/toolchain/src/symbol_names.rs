//! The names that nvdisasm gives to symbols and sections.
//!
//! Linked files may each have a local symbol of one name, such as `$str` for a string or a copy of a
//! math routine. A listing names things, so nvdisasm tells the later ones apart by a number.

use std::collections::{HashMap, HashSet};

/// For all of a symbol table's names, in order. One count runs through all the repeats.
pub fn listed_symbols(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut seen, mut repeats) = (HashSet::new(), 0..);
    let listed = |name: String| match name.is_empty() || seen.insert(name.clone()) {
        true => name,
        false => format!("{name}__{}", repeats.next().unwrap_or(0u64)),
    };
    names.into_iter().map(listed).collect()
}

/// For the names of all sections, in order. Each has its own count.
pub(crate) fn listed_sections<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut repeats = HashMap::new();
    let listed =
        |name: &'a str| match *repeats.entry(name).and_modify(|count| *count += 1).or_insert(0) {
            0 => name.to_owned(),
            count => format!("{name}__{count}"),
        };
    names.into_iter().map(listed).collect()
}
