//! The checkers of the `hashing` family.
