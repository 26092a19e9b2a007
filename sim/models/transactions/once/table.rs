//! A table in a node's own database. Each row is an event, so checkers read the rows themselves.

use crate::prelude::*;
use serde::Serialize;
use std::{
    cell::{Ref, RefCell},
    collections::BTreeMap,
    fmt,
};

#[derive(Hash, Serialize)]
struct Opened<Row> {
    rows: Vec<Row>,
}

impl<Row: Event> Event for Opened<Row> {
    const NAME: &'static str = "table.opened";
    const DOC: &'static str = "A restarted node has found rows in one of its tables.";
    const ROUTINE: bool = true;
}

impl<Row: Event> fmt::Display for Opened<Row> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "reads its table of `{}` rows, and finds {}", Row::NAME, self.rows.len())
    }
}

pub(super) fn declare<Row: Event>(about: &mut About) {
    about.event::<Row>().event::<Opened<Row>>();
}

pub(super) struct Table<Row> {
    node: Node,
    rows: RefCell<Vec<Row>>,
}

impl<Row: Event + Clone> Table<Row> {
    pub async fn open(node: Node) -> Self {
        let rows: Vec<Row> = node.records(Row::NAME);
        if rows.is_empty() {
            // That is no news to a reader of the story, but it is to a checker that has met rows.
            node.witness(Opened::<Row> { rows: Vec::new() });
        } else {
            // A crash may have come between a write and its sync.
            node.sync().await;
            node.emit(Opened { rows: rows.clone() }).await;
        }
        Self { node, rows: RefCell::new(rows) }
    }

    /// The committed rows.
    pub fn rows(&self) -> Ref<'_, Vec<Row>> {
        self.rows.borrow()
    }

    /// Commits one row.
    pub async fn insert(&self, row: Row) {
        self.node.append(Row::NAME, row.clone());
        self.node.sync().await;
        self.rows.borrow_mut().push(row.clone());
        self.node.emit(row).await;
    }
}

/// What has become of a row.
pub(super) enum Change<Row> {
    Added(Row),
    Lost(Row),
}

/// A checker's view of one node's table. It meets each row once, even if a crash came before its
/// event, and notices when a row is gone.
pub(super) struct Reader<Row> {
    pub node: NodeId,
    rows: Vec<Row>,
    /// What the disk holds at the end.
    final_rows: Vec<Row>,
}

impl<Row: Event + Clone> Reader<Row> {
    pub fn new(node: NodeId) -> Self {
        Self { node, rows: Vec::new(), final_rows: Vec::new() }
    }

    pub fn observe(&mut self, seen: &Seen) -> Vec<Change<Row>> {
        if seen.node != self.node {
            Vec::new()
        } else if let Some(row) = seen.get::<Row>() {
            self.rows.push(row.clone());
            vec![Change::Added(row.clone())]
        } else {
            seen.get().map_or(Vec::new(), |Opened { rows }| self.replace(rows.clone()))
        }
    }

    pub fn inspect(&mut self, disks: &Disks) {
        self.final_rows = disks.records(self.node, Row::NAME);
    }

    /// What the [inspected](Self::inspect) disk has shown.
    pub fn finish(&mut self) -> Vec<Change<Row>> {
        let rows = std::mem::take(&mut self.final_rows);
        self.replace(rows)
    }

    fn replace(&mut self, rows: Vec<Row>) -> Vec<Change<Row>> {
        let before = std::mem::replace(&mut self.rows, rows);
        let lost = without(&before, &self.rows).map(Change::Lost);
        lost.chain(without(&self.rows, &before).map(Change::Added)).collect()
    }
}

/// What is left of `rows` once each of `others` has struck out one that equals it.
fn without<Row: Event + Clone>(rows: &[Row], others: &[Row]) -> impl Iterator<Item = Row> {
    let mut strikes = BTreeMap::<u64, i64>::new();
    others.iter().for_each(|row| *strikes.entry(stable_hash(row)).or_default() += 1);
    let is_left = move |row: &&Row| {
        let strikes = strikes.entry(stable_hash(row)).or_default();
        *strikes -= 1;
        *strikes < 0
    };
    rows.iter().filter(is_left).cloned()
}
