//! The observers, on listings whose idle lanes can be counted by hand.

mod cuda;
