//! The checkers of the `elections` family.
