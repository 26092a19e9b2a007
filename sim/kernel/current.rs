//! The world of the run on this thread. Keeping it here makes a `Node` a plain `Copy` value.

use super::world::World;
use std::cell::RefCell;

thread_local! {
    static WORLD: RefCell<Option<Box<World>>> = const { RefCell::new(None) };
}

pub(super) fn replace_world(world: Option<Box<World>>) -> Option<Box<World>> {
    WORLD.replace(world)
}

pub(super) fn with_world<T>(action: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| action(world.as_mut().expect("a node lasts as long as its run")))
}

/// For destructors, which also run when the world is gone or in use.
pub(super) fn tidy_world(action: impl FnOnce(&mut World)) {
    let _ = WORLD.try_with(|world| {
        if let Ok(Some(world)) = world.try_borrow_mut().as_deref_mut() {
            action(world);
        }
    });
}
