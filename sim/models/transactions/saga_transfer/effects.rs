//! What one transfer has done, as the checker has it.

use super::bank::Account;
use std::collections::BTreeMap;

/// What one transfer has done to one side's account.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub account: Account,
    pub gain: i64,
    /// Whether its holder has emptied the account with the transfer's money in it.
    pub has_spent: bool,
}

#[derive(Default)]
pub(super) struct Effects {
    pub payer: Option<Side>,
    pub payee: Option<Side>,
    /// What the ledger says that each account has gained.
    pub ledger: BTreeMap<Account, i64>,
    /// Ledger entries, less reversals.
    pub entries: i64,
    pub points: i64,
}

impl Effects {
    pub fn sides(&self) -> impl Iterator<Item = Side> {
        self.payer.into_iter().chain(self.payee)
    }

    pub fn net(&self) -> i64 {
        self.sides().map(|side| side.gain).sum()
    }

    pub fn money(&self) -> String {
        let tell = |side: Option<Side>, role| match side {
            None => format!("the {role} is untouched"),
            Some(Side { account, gain: 0, .. }) => format!("{account} is even"),
            Some(Side { account, gain: gain @ 1.., .. }) => format!("{account} is {gain} up"),
            Some(Side { account, gain, .. }) => format!("{account} is {} down", -gain),
        };
        format!("{} and {}", tell(self.payer, "payer"), tell(self.payee, "payee"))
    }
}
