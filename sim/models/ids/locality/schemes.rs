//! Four kinds of primary key. The UUIDs are laid out as in RFC 9562.

use crate::{
    models::ids::segments::{self, Buffers},
    prelude::*,
    systems::snowflake::{self, Generator},
};
use serde::{Serialize, Serializer};
use std::{fmt, rc::Rc};

parameters! {
    /// Where primary keys come from.
    pub(super) enum Scheme {
        /// 122 random bits.
        UuidV4,
        /// 48 bits of Unix milliseconds, then 74 random bits.
        UuidV7,
        /// Milliseconds, the worker's id and a sequence.
        Snowflake,
        /// Consecutive numbers, from a range that each worker reserves.
        Segments,
    }
}

/// A primary key: a 64-bit number or a UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(pub u128);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Ok(number) = u64::try_from(self.0) {
            return write!(f, "{number}");
        }
        let hex = format!("{:032x}", self.0);
        f.write_str(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Stamps the version and the variant on 128 bits.
fn uuid(version: u128, bits: u128) -> Id {
    Id(bits & !(0xf << 76 | 0b11 << 62) | version << 76 | 0b10 << 62)
}

fn uuid_v7(unix_millis: i64, random: u128) -> Id {
    uuid(7, (unix_millis as u128) << 80 | random & ((1 << 80) - 1))
}

/// One worker's supply of keys.
pub(super) enum Source {
    UuidV4,
    UuidV7,
    Snowflake(Generator),
    Segments(Rc<Buffers>),
}

impl Source {
    pub async fn start(node: Node, scheme: Scheme, step: u64, counter: NodeId) -> Self {
        match scheme {
            Scheme::UuidV4 => Self::UuidV4,
            Scheme::UuidV7 => Self::UuidV7,
            Scheme::Snowflake => {
                let settings = snowflake::Settings::default();
                Self::Snowflake(Generator::start(node, node.id().index(), settings).await)
            }
            Scheme::Segments => {
                let settings = segments::Settings { step, ..Default::default() };
                Self::Segments(Buffers::new(node, settings, counter.into()))
            }
        }
    }

    pub async fn next(&mut self, node: Node) -> Option<Id> {
        let random = || u128::from(node.random("uuid")) << 64 | u128::from(node.random("uuid"));
        Some(match self {
            Self::UuidV4 => uuid(4, random()),
            Self::UuidV7 => uuid_v7(node.wall().as_millis(), random()),
            Self::Snowflake(generator) => Id(generator.next().await.ok()?.into()),
            Self::Segments(buffers) => Id(buffers.next().await?.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uuids_match_the_vectors_of_rfc_9562() {
        let v4 = uuid(4, 0x919108f7_52d1_3320_5bac_f847db4148a8);
        assert_eq!(v4.to_string(), "919108f7-52d1-4320-9bac-f847db4148a8");
        let v7 = uuid_v7(1_645_557_742_000, 0x0cc3_18c4_dc0c_0c07_398f);
        assert_eq!(v7.to_string(), "017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
    }
}
