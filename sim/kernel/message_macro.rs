//! Messages with each fact written once.

/// Declares messages: for each a doc comment, its kind, its fields and the words on its arrow.
///
/// - `-> Reply` makes a type a [`Request`](crate::kernel::Request).
/// - The words are as for `format!`, or a block that gives them, and default to the kind. They and
///   a condition see the fields by reference.
/// - `routine`, or `routine if CONDITION`, lets a picture fold it.
/// - A kind before `enum` serves the variants that have none, and one in braces is worked out.
/// - `const NAME;` at the top lists the kinds that have a doc comment, for
///   [`About::messages`](crate::model::About::messages). Of several with one kind, the first counts.
///
/// ```
/// use splitbrain::prelude::*;
///
/// messages! {
///     const MESSAGES;
///     enum Ask -> Count {
///         /// Adds to the counter.
///         "add" Add { amount: u64 } => ("add {amount}");
///         /// Shows that the client is alive.
///         "ping" Ping routine;
///     }
///     /// The counter's value.
///     "count" struct Count(value: u64) => ("it is {value}") routine if *value == 0;
/// }
/// assert_eq!((Ask::Add { amount: 2 }.to_string(), Ask::Ping.kind()), ("add 2".into(), "ping"));
/// assert!(Ask::Ping.is_routine() && Count(0).is_routine() && !Count(1).is_routine());
/// assert!(MESSAGES.contains(&("count", "The counter's value.")));
/// ```
#[macro_export]
macro_rules! messages {
    (@items [] $kinds:tt) => {};
    (@items [$vis:vis $list:ident] [$($kinds:tt)*]) => {
        /// Each kind of message, and what it is.
        $vis const $list: &[(&str, &str)] = &[$($kinds)*];
    };
    (@items $list:tt [$($kinds:tt)*]
        $(#[doc = $doc:literal])* $(#[derive $derives:tt])? $($kind:literal)? $({ $worked_out:expr })?
        $vis:vis struct $type:ident $(<$($param:ident: $bound:path),+>)?
        $({ $($(#[$meta:meta])* $field:ident: $field_type:ty),* $(,)? })?
        $(($($place:ident: $place_type:ty),+))?
        $(-> $reply:ident $(<$of:ty>)?)? $(=> $words:tt)? $($routine:ident $(if $when:expr)?)?;
        $($rest:tt)*
    ) => {
        $crate::messages!(@struct
            [$(#[doc = $doc])* $(#[derive $derives])? #[derive(Clone)] #[allow(missing_docs)]
                $vis struct $type $(<$($param),+>)?]
            $({ $($(#[$meta])* pub $field: $field_type),* })? $(($(pub $place_type),+))?);
        $crate::messages!(@impl $type [$($($param: $bound),+)?] [$($reply $(<$of>)?)?] ""
            (Self $({ $($field),* })? $(($($place),+))?)
            [$($kind)? $($worked_out)?] [$($words)?] [$($routine $($when)?)?]);
        $crate::messages!(@items $list
            [$($kinds)* (concat!($($kind)?), concat!($($doc),*).trim_ascii()),] $($rest)*);
    };
    (@items $list:tt [$($kinds:tt)*]
        $(#[doc = $doc:literal])* $(#[derive $derives:tt])? $(#[serde $serde:tt])?
        $($kind:literal)? $vis:vis enum $type:ident $(<$($param:ident: $bound:path),+>)?
        $(-> $reply:ident $(<$of:ty>)?)? {$(
            $(#[doc = $own_doc:literal])* $($own:literal)? $({ $worked_out:expr })? $variant:ident
            $({ $($(#[$meta:meta])* $field:ident: $field_type:ty),* $(,)? })?
            $(($($place:ident: $place_type:ty),+))?
            $(=> $words:tt)? $($routine:ident $(if $when:expr)?)?;
        )+}
        $($rest:tt)*
    ) => {
        $(#[doc = $doc])* $(#[derive $derives])? #[derive(Clone)] #[allow(missing_docs)]
        #[non_exhaustive] $(#[serde $serde])?
        $vis enum $type $(<$($param),+>)? {$(
            $(#[doc = $own_doc])*
            $variant $({ $($(#[$meta])* $field: $field_type),* })? $(($($place_type),+))?,
        )+}
        $crate::messages!(@impl $type [$($($param: $bound),+)?] [$($reply $(<$of>)?)?]
            (concat!($($kind)?))
            $((Self::$variant $({ $($field),* })? $(($($place),+))?)
                [$($own)? $($worked_out)?] [$($words)?] [$($routine $($when)?)?])+);
        $crate::messages!(@items $list [
            $($kinds)* (concat!($($kind)?), concat!($($doc),*).trim_ascii()),
            $((concat!($($own)?), concat!($($own_doc),*).trim_ascii()),)+
        ] $($rest)*);
    };
    (@items $($rest:tt)*) => {
        compile_error!("write a message as: \"kind\" struct Name { field: Type } => (\"words\");");
    };

    (@struct [$($head:tt)+] { $($fields:tt)* }) => { $($head)+ { $($fields)* } };
    (@struct [$($head:tt)+] $($places:tt)?) => { $($head)+ $($places)?; };
    (@impl $type:ident [$($param:ident: $bound:path),*] $reply:tt $kind:tt
        $(($($pattern:tt)+) [$($own:expr)?] $words:tt $routine:tt)+
    ) => {
        #[allow(unused_variables)]
        impl<$($param: $bound),*> $crate::kernel::Message for $type<$($param),*> {
            fn kind(&self) -> &'static str {
                match self { $($($pattern)+ => $crate::messages!(@first $($own,)? $kind),)+ }
            }

            fn is_routine(&self) -> bool {
                match self { $($($pattern)+ => $crate::messages!(@routine $routine),)+ }
            }
        }

        #[allow(unused_variables)]
        impl<$($param: $bound),*> ::std::fmt::Display for $type<$($param),*> {
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                match self { $($($pattern)+ => $crate::messages!(@words formatter self $words),)+ }
            }
        }

        $crate::messages!(@request $type [$($param: $bound),*] $reply);
    };
    (@request $type:ident $params:tt []) => {};
    (@request $type:ident [$($param:ident: $bound:path),*] [$reply:ty]) => {
        impl<$($param: $bound),*> $crate::kernel::Request for $type<$($param),*> {
            type Reply = $reply;
        }
    };
    (@first $first:expr $(, $others:expr)?) => { $first };
    (@routine []) => { false };
    (@routine [routine $($when:expr)?]) => { $crate::messages!(@first $($when,)? true) };
    (@words $formatter:ident $message:tt []) => {
        $formatter.write_str($crate::kernel::Message::kind($message))
    };
    (@words $formatter:ident $message:tt [$text:block]) => { write!($formatter, "{}", $text) };
    (@words $formatter:ident $message:tt [($($words:tt)+)]) => { write!($formatter, $($words)+) };

    ($vis:vis const $list:ident; $($items:tt)+) => {
        $crate::messages!(@items [$vis $list] [] $($items)+);
    };
    ($($items:tt)*) => { $crate::messages!(@items [] [] $($items)*); };
}
