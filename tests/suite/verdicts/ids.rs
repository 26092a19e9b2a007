//! The checkers of the `ids` family.
