//! Runs steps on every core and hands their results over in order, so that output never depends on timing.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use rayon::ThreadPool;

/// Steps under way per thread. Each holds a file in memory.
const RUNNING_PER_THREAD: usize = 2;

/// Results per thread that may wait for a slow step before them.
const WAITING_PER_THREAD: usize = 64;

/// Calls `work` on each step in `pool`, and `accept` on each result, in order, on this thread.
pub(super) fn in_order<S: Send, T: Send, E>(
    pool: &ThreadPool,
    steps: impl Iterator<Item = S>,
    work: impl Fn(S) -> T + Sync,
    mut accept: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = pool.current_num_threads();
    let (sender, receiver) = channel();
    let mut steps = steps.enumerate().fuse();
    let mut waiting = BTreeMap::new();
    let (mut running, mut accepted) = (0, 0);
    pool.in_place_scope(|scope| {
        loop {
            while running < RUNNING_PER_THREAD * threads && waiting.len() < WAITING_PER_THREAD * threads {
                let Some((number, step)) = steps.next() else { break };
                let (sender, work) = (&sender, &work);
                // A panic must arrive too, or this thread would wait for ever.
                scope.spawn(move |_| drop(sender.send((number, catch_unwind(AssertUnwindSafe(|| work(step)))))));
                running += 1;
            }
            if running == 0 {
                return Ok(());
            }
            let (number, result) = receiver.recv().expect("this function holds the sender");
            running -= 1;
            waiting.insert(number, result.unwrap_or_else(|panic| resume_unwind(panic)));
            while let Some(result) = waiting.remove(&accepted) {
                accept(result)?;
                accepted += 1;
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn pool() -> ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap()
    }

    #[test]
    fn results_arrive_in_order_when_the_first_step_ends_late() {
        let (started, mut results) = (AtomicUsize::new(0), Vec::new());
        let work = |step| {
            started.fetch_add(1, Ordering::SeqCst);
            while step == 0 && started.load(Ordering::SeqCst) < 50 {
                std::thread::yield_now();
            }
            step
        };
        let accept = |step| {
            results.push(step);
            Ok::<_, ()>(())
        };
        in_order(&pool(), 0..1000, work, accept).unwrap();
        assert_eq!(results, Vec::from_iter(0..1000));
    }

    #[test]
    fn an_error_stops_an_endless_run() {
        assert_eq!(in_order(&pool(), 0.., |step| step, |step| if step < 9 { Ok(()) } else { Err(step) }), Err(9));
    }
}
