//! The scenario file format: parse, overlay, validate, resolve.
