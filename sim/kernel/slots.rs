//! Numbered places for what a run makes and drops by the million.

use std::ops::{Index, IndexMut};

/// A slab that does not mark its free places: a released value stays until it is overwritten.
/// Where a number can outlive its value, the value carries a serial number, which its owner clears.
pub(super) struct Slots<T> {
    places: Vec<Place<T>>,
    /// The head of the list of free places, which ends at the number of places.
    free: u32,
}

struct Place<T> {
    value: T,
    next_free: u32,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { places: Vec::with_capacity(16), free: 0 }
    }
}

impl<T: Default> Slots<T> {
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let slot = self.free;
        if slot as usize >= self.places.len() {
            self.grow();
        }
        let place = &mut self.places[slot as usize];
        (place.value, self.free) = (value, place.next_free);
        slot
    }

    #[cold]
    fn grow(&mut self) {
        let next_free = u32::try_from(self.places.len() + 1).expect("memory runs out first");
        self.places.push(Place { value: T::default(), next_free });
    }
}

impl<T> Slots<T> {
    /// Frees the place, and gives what is left in it.
    #[inline(always)]
    pub fn release(&mut self, slot: u32) -> &mut T {
        let place = &mut self.places[slot as usize];
        place.next_free = std::mem::replace(&mut self.free, slot);
        &mut place.value
    }

    #[inline(always)]
    pub fn get_mut(&mut self, slot: u32) -> Option<&mut T> {
        self.places.get_mut(slot as usize).map(|place| &mut place.value)
    }

    /// Every slot and its value, released or not.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(self.places.iter().map(|place| &place.value))
    }

    /// Every value, released or not.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.places.iter_mut().map(|place| &mut place.value)
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: u32) -> &T {
        &self.places[slot as usize].value
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: u32) -> &mut T {
        &mut self.places[slot as usize].value
    }
}
