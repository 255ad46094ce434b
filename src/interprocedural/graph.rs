//! Which functions of a file wait for which, and a walk over them on all cores.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::ScopeFifo;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::allocator::CallParams;
use crate::analysis::components;
use crate::mir::Module;

/// The calls whose masks may shrink. They form no cycle.
///
/// Left out are recursive and indirect calls, and calls to functions that are defined elsewhere, that
/// the linker may replace, that cannot be read, or that LLVM must compile by itself.
pub struct CallGraph {
    module: Module,
    by_name: FxHashMap<Box<str>, usize>,
    /// By function, sorted. Empty if no function waits for another.
    callees: Vec<Vec<usize>>,
}

impl CallGraph {
    /// The graph of `module` if any of `users` needs it, and otherwise one without calls.
    pub fn new<'a>(module: &Module, users: impl IntoIterator<Item = &'a CallParams>) -> Self {
        let mut graph = Self { module: module.clone(), by_name: FxHashMap::default(), callees: Vec::new() };
        if !users.into_iter().any(CallParams::needs_callees) {
            return graph;
        }
        graph.by_name = (0..module.len()).map(|index| (module.name(index).into(), index)).collect();
        let (is_known, mut callees): (Vec<_>, Vec<_>) =
            (0..module.len()).into_par_iter().map(|it| graph.read(it)).unzip();
        callees.iter_mut().for_each(|list| list.retain(|&callee| is_known[callee]));
        let cycle = components(&callees);
        for (caller, list) in callees.iter_mut().enumerate() {
            list.retain(|&callee| cycle[callee] != cycle[caller]);
        }
        Self { callees, ..graph }
    }

    /// Whether calls to the function run the code that we allocate, and the file's functions that it calls.
    fn read(&self, index: usize) -> (bool, Vec<usize>) {
        let Ok(parsed) = self.module.function(index) else { return (false, Vec::new()) };
        let names = parsed.function.calls.iter().filter_map(|call| call.callee.as_deref());
        let mut callees: Vec<_> = names.filter_map(|name| self.by_name.get(name).copied()).collect();
        callees.sort_unstable();
        callees.dedup();
        (parsed.has_exact_definition() && parsed.resume_hazard().is_none(), callees)
    }

    pub(super) fn function_count(&self) -> usize {
        self.module.len()
    }

    fn callees(&self, caller: usize) -> &[usize] {
        self.callees.get(caller).map_or(&[], |list| list)
    }

    /// The function called `name`, if `caller` waits for it.
    pub(super) fn callee(&self, caller: usize, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().filter(|callee| self.callees(caller).binary_search(callee).is_ok())
    }

    /// Every function that `caller` waits for, at any depth, in the file's order.
    pub fn below(&self, caller: usize) -> Vec<usize> {
        let (mut is_below, mut open) = (vec![false; self.function_count()], vec![caller]);
        while let Some(function) = open.pop() {
            open.extend(self.callees(function).iter().filter(|&&it| !std::mem::replace(&mut is_below[it], true)));
        }
        (0..is_below.len()).filter(|&function| is_below[function]).collect()
    }

    /// The result of `work` for each of `functions`, which ascend and include all that they wait for.
    ///
    /// Each starts, on any core, as soon as its last callee has ended.
    pub fn callees_first<T: Send>(
        &self,
        functions: impl IntoIterator<Item = usize>,
        work: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let node = |function| {
            let waits_for = AtomicUsize::new(self.callees(function).len());
            CallNode { function, waits_for, callers: Vec::new(), result: Mutex::new(None) }
        };
        let mut nodes: Vec<_> = functions.into_iter().map(node).collect();
        for caller in 0..nodes.len() {
            for callee in self.callees(nodes[caller].function) {
                let callee = nodes.binary_search_by_key(callee, |node| node.function).expect("callees are included");
                nodes[callee].callers.push(caller);
            }
        }
        // The longest go first, so that no thread is left alone with one at the end.
        let mut leaves: Vec<_> = nodes.iter().filter(|node| self.callees(node.function).is_empty()).collect();
        leaves.sort_by_key(|node| Reverse(self.module.document(node.function).len()));
        rayon::scope_fifo(|scope| leaves.into_iter().for_each(|node| node.start(&nodes, &work, scope)));
        let result = |node: CallNode<T>| node.result.into_inner().unwrap_or_else(PoisonError::into_inner);
        nodes.into_iter().map(|node| result(node).expect("the graph has no cycle")).collect()
    }
}

/// A function during a walk.
struct CallNode<T> {
    function: usize,
    waits_for: AtomicUsize,
    /// Positions among the walk's nodes.
    callers: Vec<usize>,
    result: Mutex<Option<T>>,
}

impl<T: Send> CallNode<T> {
    fn start<'s>(&'s self, nodes: &'s [Self], work: &'s (impl Fn(usize) -> T + Sync), scope: &ScopeFifo<'s>) {
        scope.spawn_fifo(move |scope| {
            let result = work(self.function);
            *self.result.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
            for caller in self.callers.iter().map(|&caller| &nodes[caller]) {
                if caller.waits_for.fetch_sub(1, Ordering::AcqRel) == 1 {
                    caller.start(nodes, work, scope);
                }
            }
        });
    }
}
