//! A first-in, first-out queue that seldom holds more than one item.

use std::collections::VecDeque;

/// The oldest item lies in the queue itself, so the usual case touches no other memory.
pub(super) struct Queue<T> {
    first: Option<T>,
    rest: VecDeque<T>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { first: None, rest: VecDeque::new() }
    }
}

impl<T: Copy + PartialEq> Queue<T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        match self.first {
            None => self.first = Some(item),
            Some(_) => self.push_behind(item),
        }
    }

    #[inline(never)]
    fn push_behind(&mut self, item: T) {
        self.rest.push_back(item);
    }

    /// Adds the item unless it is there already.
    #[inline(always)]
    pub fn push_once(&mut self, item: T) {
        if self.first.is_none_or(|first| first != item && !self.rest.contains(&item)) {
            self.push(item);
        }
    }

    pub fn push_front(&mut self, item: T) {
        if let Some(second) = self.first.replace(item) {
            self.rest.push_front(second);
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let item = self.first?;
        self.first = self.rest.pop_front();
        Some(item)
    }
}
