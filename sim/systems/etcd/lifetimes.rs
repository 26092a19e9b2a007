//! Measures `lease_lifetime`: how long a lease that is no longer renewed really lasts.

use super::server::{Inherited, LeaseEnded, Ttl};
use crate::prelude::*;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Lifetimes {
    /// When each lease was last renewed, and its TTL.
    renewals: BTreeMap<u64, (Time, Time)>,
}

impl Lifetimes {
    /// Closes the books on leases that no leader was seen to revoke. Those past their TTL count.
    fn close(&mut self, judge: &mut Judge, is_over: impl Fn(u64) -> bool) {
        for (_, (renewed, ttl)) in self.renewals.extract_if(.., |&lease, _| is_over(lease)) {
            let lifetime = judge.end_of_wait() - renewed;
            if lifetime > ttl {
                judge.measure("lease_lifetime", lifetime.as_secs());
            }
        }
    }
}

impl Checker for Lifetimes {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Ttl { lease, ttl }) = seen.get() {
            self.renewals.insert(lease, (seen.time, ttl));
        } else if let Some(LeaseEnded { lease, .. }) = seen.get()
            && let Some((renewed, _)) = self.renewals.remove(lease)
        {
            judge.measure("lease_lifetime", (seen.time - renewed).as_secs());
        } else if let Some(Inherited(leases)) = seen.get() {
            self.close(judge, |lease| !leases.contains(&lease));
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.close(judge, |_| true);
    }
}
