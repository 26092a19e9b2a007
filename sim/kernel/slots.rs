//! Numbered places for what a run makes and drops by the million.

use std::ops::{Index, IndexMut};

/// A slab that does not mark its free places: a released value stays until it is overwritten.
/// Where a number can outlive its value, the value carries a serial number, which its owner clears.
pub(super) struct Slots<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { values: Vec::with_capacity(16), free: Vec::with_capacity(16) }
    }
}

impl<T: Default> Slots<T> {
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| self.grow());
        self[slot] = value;
        slot
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.values.push(T::default());
        u32::try_from(self.values.len() - 1).expect("memory runs out first")
    }
}

impl<T> Slots<T> {
    /// Frees the place, and gives what is left in it.
    #[inline(always)]
    pub fn release(&mut self, slot: u32) -> &mut T {
        self.free.push(slot);
        &mut self[slot]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, slot: u32) -> Option<&mut T> {
        self.values.get_mut(slot as usize)
    }

    /// Every place, released or not.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.values)
    }

    /// Every value, released or not.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut()
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: u32) -> &T {
        &self.values[slot as usize]
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: u32) -> &mut T {
        &mut self.values[slot as usize]
    }
}
