//! Parameters with each default and bound beside its field.

/// Declares a model's parameters, and the enums of their choices.
///
/// A field may have bounds in square brackets, then a default. `shrinks` lets `shrink` lower a
/// count to its minimum. With no default it has its type's. Doc comments feed `describe` and the
/// JSON Schema, and `#[serde(flatten)]` takes in a shared part. It needs the crates `serde` and
/// `schemars`.
///
/// ```
/// use splitbrain::prelude::*;
///
/// parameters! {
///     struct Quorum {
///         /// How many servers there are.
///         servers: usize [1..=99, shrinks] = 3,
///         /// Who answers a read.
///         reads: Reads = Reads::AnyServer,
///         /// Whether a write is synced.
///         sync: bool,
///     }
///     enum Reads {
///         /// The first server that answers. A scenario writes "any-server".
///         AnyServer,
///         /// Most of them.
///         Majority,
///     }
/// }
/// let Quorum { servers, reads, sync } = Quorum::default();
/// assert_eq!((servers, reads, sync), (3, Reads::AnyServer, false));
/// ```
#[macro_export]
macro_rules! parameters {
    () => {};
    (@shrinks shrinks) => { true };
    (@default) => { ::std::default::Default::default() };
    (@default $value:expr) => { $value };
    ($(#[$meta:meta])* $vis:vis struct $name:ident {$(
        $(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty
        $([$min:literal..=$max:literal $(, $shrinks:ident)?])? $(= $default:expr)?
    ),* $(,)?} $($rest:tt)*) => {
        #[derive(Clone, Debug, ::serde::Serialize, ::serde::Deserialize, ::schemars::JsonSchema)]
        #[serde(default)]
        $(#[$meta])*
        $vis struct $name {$(
            $(#[$field_meta])*
            $(
                #[schemars(range(min = $min, max = $max))]
                $(#[schemars(extend("x-shrink" = $crate::parameters!(@shrinks $shrinks)))])?
            )?
            $field_vis $field: $type,
        )*}

        impl ::std::default::Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::parameters!(@default $($default)?)),* }
            }
        }

        $crate::parameters!($($rest)*);
    };
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($choices:tt)+ } $($rest:tt)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[derive(::serde::Serialize, ::serde::Deserialize, ::schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        $(#[$meta])*
        $vis enum $name { $($choices)+ }

        $crate::parameters!($($rest)*);
    };
}
