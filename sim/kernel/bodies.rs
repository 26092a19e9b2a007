//! Where messages lie from sending to reading, so that none is boxed: on one shelf for each type,
//! at the slot of their packet.

use super::Message;
use anymap3::AnyMap;
use std::fmt::Display;

/// A message type's number, in order of first use in the run.
pub(super) type ShelfId = u32;

/// A [`Message`] of any type.
pub(super) trait Payload: Display {
    fn kind(&self) -> &'static str;
    fn is_routine(&self) -> bool;
}

impl<M: Message> Payload for M {
    fn kind(&self) -> &'static str {
        Message::kind(self)
    }

    fn is_routine(&self) -> bool {
        Message::is_routine(self)
    }
}

pub(super) struct Shelf<M> {
    pub id: ShelfId,
    places: Vec<Option<M>>,
}

impl<M> Shelf<M> {
    #[inline(always)]
    pub fn place(&mut self, slot: u32) -> &mut Option<M> {
        if slot as usize >= self.places.len() {
            self.lengthen(slot);
        }
        &mut self.places[slot as usize]
    }

    #[cold]
    fn lengthen(&mut self, slot: u32) {
        self.places.resize_with((slot as usize + 1).next_multiple_of(16), || None);
    }
}

/// A [`Shelf`] of any type.
pub(super) trait AnyShelf {
    fn look(&self, slot: u32) -> &dyn Payload;
    fn copy(&mut self, from: u32, to: u32);
    fn discard(&mut self, slot: u32);
}

impl<M: Message> AnyShelf for Shelf<M> {
    fn look(&self, slot: u32) -> &dyn Payload {
        self.places[slot as usize].as_ref().expect("a packet's body lasts as long as it does")
    }

    fn copy(&mut self, from: u32, to: u32) {
        *self.place(to) = self.place(from).clone();
    }

    fn discard(&mut self, slot: u32) {
        *self.place(slot) = None;
    }
}

#[derive(Default)]
pub(super) struct Bodies {
    shelves: AnyMap,
    /// For each [`ShelfId`], the way to its shelf.
    finders: Vec<fn(&mut Self) -> &mut dyn AnyShelf>,
}

impl Bodies {
    #[inline(always)]
    pub fn with_shelf<M: Message, T>(&mut self, action: impl FnOnce(&mut Shelf<M>) -> T) -> T {
        let shelf = match self.shelves.get_mut() {
            Some(shelf) => shelf,
            None => self.find_or_add(),
        };
        action(shelf)
    }

    #[cold]
    fn find_or_add<M: Message>(&mut self) -> &mut Shelf<M> {
        self.shelves.entry().or_insert_with(|| {
            self.finders.push(|bodies| bodies.find_or_add::<M>());
            Shelf { id: self.finders.len() as ShelfId - 1, places: Vec::new() }
        })
    }

    pub fn shelf(&mut self, shelf: ShelfId) -> &mut dyn AnyShelf {
        self.finders[shelf as usize](self)
    }
}
