//! The checkers of the `discovery` family.
