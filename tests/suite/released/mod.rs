//! Programs written against a release, unchanged. They must still build and pass.

/// The tutorial of commit `7c5418a`.
#[expect(dead_code, reason = "its test runs, and its `main` only has to build")]
mod journal;
