//! The checkers of the `transactions` family.
