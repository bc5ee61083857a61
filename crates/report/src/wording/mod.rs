//! Puts advice into words, once, for the terminal and the page. Each function gives whole sentences.

mod coverage;
mod estimate;
mod kernel;
mod key;
mod lead;
mod line;
mod rewrite;
pub mod shader;
mod suggestion;

pub use estimate::margin;
pub use kernel::{limit, memory_remarks};
pub use lead::{TimeRow, headline, limit_of, measure, time_taken};
pub use rewrite::{noun, times};

/// `2.5×`
pub fn factor(ratio: f64) -> String {
    format!("{}×", times(ratio))
}

/// A share from 0 to 1 in whole percent. It never rounds a part to nothing or to the whole.
pub fn roughly(share: f64) -> String {
    match 100.0 * share {
        percent if 0.0 < percent && percent < 1.0 => "under 1%".to_owned(),
        percent if 99.0 < percent && percent < 100.0 => "over 99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

fn capitalised(clause: &str) -> String {
    let mut characters = clause.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// `a`, `a and b`, `a, b and c`
fn listed(items: &[String]) -> String {
    match items {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        _ => items.concat(),
    }
}
