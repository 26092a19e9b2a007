//! A service that sells seats or rooms: three counters in a local database, and what guards them.
//!
//! The fence is Seata's (`SpringFenceHandler.java`): a row for each branch, written in the same
//! local transaction as the counters. [`RepeatedTry`] says whether a booking has one branch here.

mod audit;

pub(super) use audit::Audit;

use crate::{checks::activity::Served, prelude::*};
use serde::Serialize;
use std::{collections::BTreeMap, fmt};

/// A booking's id.
pub(super) type Booking = u64;

const FILE: &str = "database";

events! {
    const EVENTS;
    /// A service has read its database, as it does whenever it starts.
    "stock.opened" routine struct Opened { stock: Stock, journal: Vec<(Booking, Stock)> }
        => ("opens with {stock}");
    /// A step has changed a service's counters.
    "stock.changed" struct Changed { step: Step, booking: Booking, unit: &'static str, stock: Stock }
        => ("{} a {unit} for booking {booking}: {stock}", step.deed());
    /// A step has left the counters as they were.
    "stock.unchanged" struct Unchanged { step: Step, booking: Booking, because: &'static str }
        => ("changes nothing for the {step} of booking {booking}: {because}");
}

pub(super) fn declare(about: &mut About) {
    about
        .message("try", "Asks a service to freeze one unit for a booking.")
        .message("confirm", "Asks it to sell the frozen unit.")
        .message("cancel", "Asks it to free the frozen unit.")
        .messages(MESSAGES)
        .events(EVENTS);
    audit::declare(about);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize)]
pub(super) struct Stock {
    free: i64,
    frozen: i64,
    sold: i64,
}

impl Stock {
    fn after(self, step: Step) -> Self {
        let Self { free, frozen, sold } = self;
        match step {
            Step::Try => Self { free: free - 1, frozen: frozen + 1, sold },
            Step::Confirm => Self { free, frozen: frozen - 1, sold: sold + 1 },
            Step::Cancel => Self { free: free + 1, frozen: frozen - 1, sold },
        }
    }
}

impl fmt::Display for Stock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} free, {} frozen, {} sold", self.free, self.frozen, self.sold)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Step {
    Try,
    Confirm,
    Cancel,
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::Try => "try",
            Self::Confirm => "confirm",
            Self::Cancel => "cancel",
        }
    }

    fn deed(self) -> &'static str {
        match self {
            Self::Try => "freezes",
            Self::Confirm => "sells",
            Self::Cancel => "frees",
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

messages! {
    const MESSAGES;
    #[derive(Copy)]
    { step.name() } pub(super) struct Order { step: Step, booking: Booking } -> Reply
        => ("{step} #{booking}");
    /// Whether the service did so, now or earlier.
    #[derive(Copy)]
    "reply" pub(super) struct Reply { done: bool } => ("{}", if *done { "ok" } else { "refused" });
}

parameters! {
    /// What a service remembers of each booking.
    pub(super) enum Guard {
        /// Nothing: every message moves the counters.
        None,
        /// A row while a unit is frozen. Confirm and cancel act only if they can delete it.
        Reservation,
        /// A row for good, with the last step. Even a cancel that finds nothing to free writes it.
        Fence,
    }

    /// What a try is to a service that has had one for the same booking.
    pub(super) enum RepeatedTry {
        /// The same branch again, so a guard knows it for a repeat.
        SameBranch,
        /// A branch of its own, as in Seata. It freezes another unit, and is confirmed or cancelled
        /// too.
        NewBranch,
    }
}

/// One local transaction: the counters after it, and the booking's row.
#[derive(Clone, Copy)]
struct Record {
    booking: Booking,
    stock: Stock,
    row: Option<Step>,
    /// With a branch for each try, how many of the booking's are not yet confirmed or cancelled.
    branches: u32,
}

/// The counters after each of `records` that changed them, starting from `stock`.
fn journal(mut stock: Stock, records: &[Record]) -> Vec<(Booking, Stock)> {
    let is_change = |record: &&Record| std::mem::replace(&mut stock, record.stock) != record.stock;
    records.iter().filter(is_change).map(|record| (record.booking, record.stock)).collect()
}

/// What one service sells, and how much of it.
#[derive(Clone, Copy)]
pub(super) struct Goods {
    /// In the singular: "seat".
    pub unit: &'static str,
    pub capacity: u32,
}

impl Goods {
    fn untouched(self) -> Stock {
        Stock { free: self.capacity.into(), frozen: 0, sold: 0 }
    }
}

struct Service {
    node: Node,
    unit: &'static str,
    guard: Guard,
    repeated_try: RepeatedTry,
    stock: Stock,
    rows: BTreeMap<Booking, Step>,
    branches: BTreeMap<Booking, u32>,
}

/// Answers [`Order`]s, one at a time.
pub(super) async fn serve(node: Node, goods: Goods, guard: Guard, repeated_try: RepeatedTry) {
    let (unit, stock) = (goods.unit, goods.untouched());
    let (rows, branches) = Default::default();
    let mut service = Service { node, unit, guard, repeated_try, stock, rows, branches };
    service.recover().await;
    loop {
        let Received { body, reply_to, .. } = node.receive().await;
        node.witness(Served);
        let done = service.handle(body).await;
        node.send(reply_to, Reply { done });
    }
}

impl Service {
    async fn handle(&mut self, Order { step, booking }: Order) -> bool {
        let opens_branch = step == Step::Try && self.repeated_try == RepeatedTry::NewBranch;
        let (done, because) = match (step, self.rows.get(&booking)) {
            (_, Some(&last)) if last == step && !opens_branch => (true, "it has been done before"),
            (_, Some(Step::Cancel)) => (false, "the fence says that it was cancelled"),
            (_, Some(Step::Confirm)) => (false, "the fence says that it was confirmed"),
            (Step::Try, _) if self.stock.free <= 0 => (false, "nothing is free"),
            (Step::Cancel, None) if self.guard == Guard::Fence => {
                // The try may still be on its way. This row is what will turn it away.
                self.write(Record { booking, stock: self.stock, row: Some(step), branches: 0 })
                    .await;
                (true, "nothing is frozen for it, and now nothing can be")
            }
            (Step::Confirm | Step::Cancel, None) if self.guard != Guard::None => {
                (step == Step::Cancel, "nothing is frozen for it")
            }
            (Step::Try, _) => {
                self.apply(step, booking, self.branches(booking) + u32::from(opens_branch)).await;
                return true;
            }
            (Step::Confirm | Step::Cancel, _) => {
                for left in (0..self.branches(booking).max(1)).rev() {
                    self.apply(step, booking, left).await;
                }
                return true;
            }
        };
        self.node.emit(Unchanged { step, booking, because }).await;
        done
    }

    fn branches(&self, booking: Booking) -> u32 {
        self.branches.get(&booking).copied().unwrap_or(0)
    }

    /// Moves one unit, which leaves the booking with this many open `branches`.
    async fn apply(&mut self, step: Step, booking: Booking, branches: u32) {
        let (node, unit, stock) = (self.node, self.unit, self.stock.after(step));
        let is_frozen = step == Step::Try || branches > 0;
        let row = match self.guard {
            Guard::Reservation | Guard::Fence if is_frozen => Some(Step::Try),
            Guard::Fence => Some(step),
            Guard::None | Guard::Reservation => None,
        };
        self.write(Record { booking, stock, row, branches }).await;
        if is_frozen {
            node.begin(booking, Bar::Phase, format_args!("{unit} frozen for #{booking}"));
        } else {
            node.end(booking);
        }
        node.sketch("stock", || Sketch::text(stock).on_disk());
        node.emit(Changed { step, booking, unit, stock }).await;
    }

    async fn write(&mut self, record: Record) {
        self.node.append(FILE, record);
        self.node.sync().await;
        self.remember(record);
    }

    fn remember(&mut self, Record { booking, stock, row, branches }: Record) {
        self.stock = stock;
        self.branches.insert(booking, branches);
        match row {
            Some(step) => self.rows.insert(booking, step),
            None => self.rows.remove(&booking),
        };
    }

    async fn recover(&mut self) {
        let records = self.node.records(FILE);
        if !records.is_empty() {
            // A crash may have come between a write and its sync.
            self.node.sync().await;
        }
        let journal = journal(self.stock, &records);
        records.into_iter().for_each(|record| self.remember(record));
        self.node.sketch("stock", || Sketch::text(self.stock).on_disk());
        self.node.emit(Opened { stock: self.stock, journal }).await;
    }
}
