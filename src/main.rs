//! The `portproof` command.

fn main() {}
