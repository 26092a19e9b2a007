//! The checkers of the `locks` family.
