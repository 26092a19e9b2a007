//! Optional words in the text of an event or a message.

use std::fmt::{self, Display};

/// `prefix` and the value, or nothing if there is no value.
pub(crate) fn clause<T: Display>(prefix: &'static str, value: Option<T>) -> impl Display {
    fmt::from_fn(move |f| value.as_ref().map_or(Ok(()), |value| write!(f, "{prefix}{value}")))
}
