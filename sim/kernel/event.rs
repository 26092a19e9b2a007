//! Named events: the one stream that checkers, fault triggers, stories and pictures read.

use serde::Serialize;
use std::{fmt::Display, hash::Hash};

/// Something that happened on a node. Declare one with [`events!`](crate::events).
///
/// `Display` reads on from the node's name, as in "acquires the lock".
pub trait Event: Display + Hash + Serialize + 'static {
    /// The name that triggers and results use, such as `lock.acquired`.
    const NAME: &'static str;
    /// What `describe` says of it.
    const DOC: &'static str;
    /// Whether it is a retry, a renewal or the like, which a story may fold or leave out.
    const ROUTINE: bool = false;
}

/// Declares events: for each a doc comment, a name, a struct and the words that tell it.
/// `const NAME;` at the top lists them for [`About::events`](crate::model::About::events).
///
/// ```
/// splitbrain::events! {
///     const EVENTS;
///     /// A client believes that it holds the lock.
///     "lock.acquired" pub struct Acquired { token: u64 } => ("acquires the lock, token {token}");
///     /// The lock was taken.
///     "lock.refused" routine struct Refused {} => ("is refused");
/// }
/// assert_eq!(Acquired { token: 7 }.to_string(), "acquires the lock, token 7");
/// assert_eq!(EVENTS[1], ("lock.refused", "The lock was taken."));
/// ```
#[macro_export]
macro_rules! events {
    () => {};
    ($vis:vis const $list:ident; $(
        $(#[doc = $doc:literal])+ $name:literal $($word:ident $(($($scope:tt)+))?)+
        { $($fields:tt)* } => $words:tt;
    )+) => {
        /// Each event's name, and what it means.
        $vis const $list: &[(&str, &str)] = &[$(($name, concat!($($doc),+).trim_ascii())),+];
        $crate::events!($(
            $(#[doc = $doc])+ $name $($word $(($($scope)+))?)+ { $($fields)* } => $words;
        )+);
    };
    ($(#[doc = $doc:literal])+ $name:literal routine $($rest:tt)+) => {
        $crate::events!(@one true $(#[doc = $doc])+ $name $($rest)+);
    };
    ($(#[doc = $doc:literal])+ $name:literal $($rest:tt)+) => {
        $crate::events!(@one false $(#[doc = $doc])+ $name $($rest)+);
    };
    (@one $routine:literal $(#[doc = $doc:literal])+ $name:literal
        $vis:vis struct $type:ident { $($(#[$meta:meta])* $field:ident: $kind:ty),* $(,)? }
        => ($($words:tt)+); $($rest:tt)*
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Debug, Hash, ::serde::Serialize)]
        #[allow(missing_docs)]
        $vis struct $type { $($(#[$meta])* pub $field: $kind),* }

        impl $crate::kernel::Event for $type {
            const NAME: &'static str = $name;
            const DOC: &'static str = concat!($($doc),+).trim_ascii();
            const ROUTINE: bool = $routine;
        }

        impl ::std::fmt::Display for $type {
            #[allow(unused_variables)]
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                let Self { $($field),* } = self;
                write!(formatter, $($words)+)
            }
        }

        $crate::events!($($rest)*);
    };
}

events! {
    pub(super) const KERNEL_EVENTS;
    /// The process died, by a crash, a power loss or a disk loss.
    "node.crashed" pub struct Crashed {} => ("goes down");
    /// The process started again.
    "node.restarted" pub struct Restarted {} => ("restarts");
    /// The whole process stopped running.
    "node.paused" pub struct Paused {} => ("freezes");
    /// The last pause of the process ended.
    "node.resumed" pub struct Resumed {} => ("resumes");
    /// A fault dropped one task.
    "task.cancelled" pub struct Cancelled { task: &'static str } => ("has its {task} task cancelled");
}
