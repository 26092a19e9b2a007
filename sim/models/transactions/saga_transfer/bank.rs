//! The banks that hold the accounts, and the customers who use their money meanwhile.

use super::{DEBIT, Transfer};
use crate::{
    models::transactions::saga::{
        Direction, Name, Order,
        participant::{Participant, Service},
    },
    prelude::*,
};
use serde::Serialize;
use std::{collections::BTreeMap, fmt};

/// An account goes by its holder's name.
pub(super) type Account = &'static str;

pub(super) const ACCOUNTS: [Account; 8] =
    ["alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi"];

events! {
    const EVENTS;
    /// A bank has committed a change to an account.
    "account.changed" pub(super) struct Changed {
        account: Account,
        movement: Movement,
        amount: i64,
        /// None for a purchase.
        saga: Option<Name>,
        after: Standing,
    } => ("{}: {after}", fmt::from_fn(|f| {
        match movement {
            Movement::Debit => write!(f, "takes {amount} from {account}"),
            Movement::Credit => write!(f, "pays {amount} to {account}"),
            Movement::Refund => write!(f, "refunds {amount} to {account}"),
            Movement::TakeBack => write!(f, "takes {amount} back from {account}"),
            Movement::Purchase => write!(f, "lets {account} spend {amount}"),
        }?;
        saga.map_or(Ok(()), |saga| write!(f, " for {saga}"))
    }));
    /// A customer looks at an account.
    "account.read" routine pub(super) struct Looked { account: Account, balance: i64 }
        => ("shows {account} a balance of {balance}");
}

pub(super) fn declare(about: &mut About) {
    about
        .node("bank-N", "Holds every other account. Takes the steps `debit` and `credit`.")
        .node("customers", "The accounts' holders, who look at their money and spend it.")
        .task("shop", "One customer on the way to spend.")
        .task("look", "The customers' looks at their accounts.")
        .messages(MESSAGES)
        .events(EVENTS);
}

parameters! {
    /// What a bank does when it must take back money that is no longer there.
    pub(super) enum Shortfall {
        /// Take what is there, and record the rest as a debt.
        Debt,
        /// Fail, until the money is there or a person steps in.
        Fail,
        /// Take it all, and let the balance go below zero.
        Overdraw,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Movement {
    Debit,
    Credit,
    Refund,
    TakeBack,
    Purchase,
}

#[derive(Clone, Copy, Debug, Hash, Serialize)]
pub(super) struct Standing {
    pub balance: i64,
    pub debt: i64,
}

#[derive(Clone)]
pub(super) struct Bank {
    pub opening: i64,
    pub shortfall: Shortfall,
    /// Those that have changed.
    pub accounts: BTreeMap<Account, Standing>,
}

impl Bank {
    fn standing(&self, account: Account) -> Standing {
        self.accounts.get(account).copied().unwrap_or(Standing { balance: self.opening, debt: 0 })
    }
}

impl Service<Transfer> for Bank {
    type Change = Changed;

    fn decide(&self, _: Node, order: &Order<Transfer>) -> Result<Option<Changed>, &'static str> {
        let Transfer { payer, payee, amount, .. } = order.saga.terms;
        let (account, movement) = match (order.step == DEBIT, order.direction) {
            (true, Direction::Do) => (payer, Movement::Debit),
            (true, Direction::Undo) => (payer, Movement::Refund),
            (false, Direction::Do) => (payee, Movement::Credit),
            (false, Direction::Undo) => (payee, Movement::TakeBack),
        };
        let Standing { balance, debt } = self.standing(account);
        let after = match (movement, self.shortfall) {
            (Movement::Credit | Movement::Refund, _) => {
                Standing { balance: balance + amount, debt }
            }
            _ if balance >= amount => Standing { balance: balance - amount, debt },
            (Movement::TakeBack, Shortfall::Overdraw) => {
                Standing { balance: balance - amount, debt }
            }
            (Movement::TakeBack, Shortfall::Debt) => {
                Standing { balance: 0, debt: debt + amount - balance }
            }
            _ => return Err("the money is not there"),
        };
        Ok(Some(Changed { account, movement, amount, saga: Some(order.saga.name), after }))
    }

    fn apply(&mut self, node: Node, &Changed { account, after, .. }: &Changed) {
        self.accounts.insert(account, after);
        node.sketch(account, || Sketch::text(after).on_disk());
        node.begin(account, Bar::Phase, format_args!("{account}: {after}"));
    }
}

messages! {
    const MESSAGES;
    /// What passes between a bank and a customer.
    enum Visit {
        /// Tells a customer that money has arrived.
        "deposit" Deposit(account: Account) => ("money for {account}") routine;
        /// Spends all that is in an account.
        "spend" Spend(account: Account) => ("{account} spends");
        /// Reads an account's balance.
        "look" Look(account: Account) => ("{account} looks") routine;
    }
}

/// A bank does not hold back money that belongs to an unfinished saga: it cannot tell.
pub(super) async fn serve(mut bank: Participant<Transfer, Bank>, customers: NodeId) {
    let node = bank.node;
    loop {
        select! {
            order = node.receive() => {
                let change = bank.handle(order).await.and_then(|commit| commit.change);
                if let Some(Changed { account, movement, .. }) = change
                    && matches!(movement, Movement::Credit | Movement::Refund)
                {
                    node.send(customers, Visit::Deposit(account));
                }
            }
            visit = node.receive() => match visit.body {
                Visit::Spend(account) => {
                    let Standing { balance: amount, debt } = bank.service.standing(account);
                    if amount > 0 {
                        let (movement, after) = (Movement::Purchase, Standing { balance: 0, debt });
                        bank.change(Changed { account, movement, amount, saga: None, after }).await;
                    }
                }
                Visit::Look(account) | Visit::Deposit(account) => {
                    let balance = bank.service.standing(account).balance;
                    node.emit(Looked { account, balance }).await;
                }
            },
        }
    }
}

/// Has each customer who hears of a deposit empty the account, with this `chance`.
pub(super) async fn shop(node: Node, chance: f64, delay: &Dist) {
    loop {
        if let Received { from, body: Visit::Deposit(account), .. } = node.receive().await
            && node.chance("spend", chance)
        {
            let on_the_way = node.draw("spend-after", delay);
            node.spawn("shop", async move {
                node.sleep(on_the_way).await;
                node.send(from, Visit::Spend(account));
            });
        }
    }
}

/// Looks at a random one of the first `accounts` every `period`.
pub(super) async fn look(node: Node, banks: Group, accounts: usize, period: Time) {
    while node.takes_new_work() {
        let place = node.random_below("look", accounts);
        node.send(banks.get(place % banks.len()), Visit::Look(ACCOUNTS[place]));
        node.sleep(period).await;
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "balance {}", self.balance)?;
        if self.debt > 0 { write!(f, ", debt {}", self.debt) } else { Ok(()) }
    }
}
