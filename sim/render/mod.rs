//! Text, charts, timelines, HTML and exports. Nothing here knows any one protocol.

mod canvas;
pub(crate) mod charts;
pub(crate) mod describe;
pub(crate) mod export;
pub(crate) mod failure;
#[cfg(feature = "png")]
pub(crate) mod png;
#[cfg(feature = "pages")]
pub(crate) mod report;
pub(crate) mod story;
pub(crate) mod style;
pub(crate) mod tables;
pub(crate) mod timeline;
