//! Many seeds: statistics, sweeps, thresholds, scans, shrinking and merging.
