//! End-to-end tests: each runs the executable as a user would.

mod sandbox;

mod kernel;
mod projects;
mod run;
mod setup;
