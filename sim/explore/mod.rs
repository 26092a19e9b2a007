//! Many seeds: statistics, sweeps, risks, thresholds, scans, shrinking and merging.

mod demands;
mod dice;
mod encoding;
mod hunt;
mod needs;
mod price;
mod repeat;
mod results;
mod risk;
mod runner;
mod saved;
mod scan;
mod shards;
mod shrink;
mod span;
mod statistics;
mod summary;
mod sweep;
mod threshold;

pub(crate) use demands::Demand;
pub(crate) use hunt::{Allowed, Catch, Chase, Coverage, Hunted, Placing, hunt};
pub(crate) use needs::{Needs, needs, unusual};
pub(crate) use price::Price;
pub(crate) use repeat::{Divergence, divergence};
pub(crate) use results::*;
pub(crate) use risk::{Doubt, Driver, Example, MOST_RUNS, PRECISION, Per, Quest, Rate, Risk, risk};
pub(crate) use runner::{Progress, Runner, STACK_BYTES, Stop};
pub(crate) use saved::MAX_SAVED_BYTES;
pub(crate) use scan::{Scan, scan};
pub(crate) use shards::{Shard, merge};
pub(crate) use shrink::{Shrunk, fewest_faults, shrink};
pub(crate) use span::Span;
pub(crate) use summary::*;
pub(crate) use sweep::{saved_size, sweep};
pub(crate) use threshold::{Search, seeds_to_locate, seeds_to_support, threshold};
