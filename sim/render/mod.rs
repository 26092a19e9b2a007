//! Text, charts, timelines, HTML and exports. Nothing here knows any one protocol.

pub(crate) mod account;
mod canvas;
mod captions;
pub(crate) mod charts;
pub(crate) mod describe;
pub(crate) mod export;
pub(crate) mod failure;
#[cfg(feature = "pages")]
pub(crate) mod grade;
mod instant;
#[cfg(feature = "png")]
pub(crate) mod pdf;
#[cfg(feature = "pages")]
pub(crate) mod player;
#[cfg(feature = "png")]
pub(crate) mod png;
pub(crate) mod replayed;
#[cfg(feature = "pages")]
pub(crate) mod report;
pub(crate) mod story;
pub(crate) mod storyboard;
pub(crate) mod style;
pub(crate) mod tables;
pub(crate) mod timeline;
