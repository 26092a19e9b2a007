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
        if !rows.is_empty() {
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

/// A checker's view of the tables. It meets each row once, even if a crash came before its event.
#[derive(Default)]
pub(super) struct Reader {
    /// How many equal rows it has met, by the hash of their node, table and contents.
    met: BTreeMap<u64, usize>,
}

impl Reader {
    pub fn new_rows<Row: Event + Clone>(&mut self, seen: &Seen) -> Vec<Row> {
        let hash = |row: &Row| stable_hash((seen.node, Row::NAME, row));
        if let Some(row) = seen.get::<Row>() {
            *self.met.entry(hash(row)).or_default() += 1;
            return vec![row.clone()];
        }
        let Some(Opened { rows }) = seen.get::<Opened<Row>>() else { return Vec::new() };
        let mut found = BTreeMap::<u64, usize>::new();
        let is_new = |row: &&Row| {
            let found = found.entry(hash(row)).or_default();
            let met = self.met.entry(hash(row)).or_default();
            *found += 1;
            let is_new = *found > *met;
            *met += usize::from(is_new);
            is_new
        };
        rows.iter().filter(is_new).cloned().collect()
    }
}
