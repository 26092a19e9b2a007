//! The engine as a WebAssembly module, which `script/worker.js` drives. An ask and its answer pass
//! through one buffer.

use super::Engine;
use crate::{explore::Progress, model::Registry};
use std::{
    cell::{OnceCell, RefCell},
    panic,
};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static ENGINE: OnceCell<Engine> = const { OnceCell::new() };
}

/// Exports the engine with these models.
#[doc(hidden)]
#[macro_export]
macro_rules! __engine {
    ($registry:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn splitbrain_room(length: usize) -> usize {
            $crate::__wasm::room(length)
        }

        #[unsafe(no_mangle)]
        extern "C" fn splitbrain_length() -> usize {
            $crate::__wasm::length()
        }

        #[unsafe(no_mangle)]
        extern "C" fn splitbrain_answer() {
            $crate::__wasm::answer(|| $registry);
        }
    };
}

/// Gives the buffer this length, and says where it is.
pub fn room(length: usize) -> usize {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(length, 0);
        buffer.as_mut_ptr().expose_provenance()
    })
}

/// How many bytes the buffer holds.
pub fn length() -> usize {
    BUFFER.with_borrow(Vec::len)
}

/// Replaces the ask in the buffer by its answer. A panic is a trap, and leaves its message there.
pub fn answer(registry: fn() -> Registry) {
    let start = || {
        panic::set_hook(Box::new(|info| {
            let place = info.location().map(|place| format!(" (at {place})")).unwrap_or_default();
            BUFFER.set(format!("{}{place}", info.payload_as_str().unwrap_or("a panic")).into());
        }));
        Engine::new(registry(), None)
    };
    let ask = BUFFER.take();
    BUFFER.set(ENGINE.with(|engine| engine.get_or_init(start).answer(&ask, &Progress::default())));
}
