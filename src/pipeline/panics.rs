//! Turns a panic into an error, so that a bug in one policy or function costs one row.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`. The error is the place and message of its panic, which is printed only if a backtrace was asked for.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let (usual, verbose) = (panic::take_hook(), std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0"));
        panic::set_hook(Box::new(move |panic| {
            MESSAGE.set(panic.to_string().replace('\n', " "));
            if verbose || !CATCHING.get() {
                usual(panic);
            }
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|_| MESSAGE.take())
}
