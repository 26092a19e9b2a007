//! How results write what JSON has no good type for. Many readers round integers past 2⁵³.

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value};

/// A hash, as 16 hexadecimal digits.
pub(super) mod hex {
    use super::*;

    pub fn serialize<S: Serializer>(hash: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{hash:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}

/// A wide integer, as a string of digits.
pub(super) mod decimal {
    use super::*;
    use std::{fmt::Display, str::FromStr};

    pub fn serialize<S: Serializer>(sum: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(sum)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

pub(super) trait Named {
    fn name(&self) -> &str;
    fn set_name(&mut self, name: String);
}

/// A list, as an object keyed by its entries' names.
pub(super) mod by_name {
    use super::*;

    pub fn serialize<S: Serializer, T: Named + Serialize>(
        entries: &[T],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_map(entries.iter().map(|entry| (entry.name(), entry)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Named + DeserializeOwned>(
        deserializer: D,
    ) -> Result<Vec<T>, D::Error> {
        let entry = |(name, value): (String, Value)| {
            let mut entry = T::deserialize(value).map_err(D::Error::custom)?;
            entry.set_name(name);
            Ok(entry)
        };
        Map::deserialize(deserializer)?.into_iter().map(entry).collect()
    }
}
