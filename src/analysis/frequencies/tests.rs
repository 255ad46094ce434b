//! Frequencies of graphs whose answers are known. tests/llvm compares them with LLVM's own.

use super::super::Dominators;
use super::super::test_graphs::{graph, random_graphs};
use super::*;

fn analyse(cfg: &Cfg, source: fn(&Cfg, &[Block], &Loops) -> Frequencies) -> Frequencies {
    let (dominators, order) = Dominators::with_order(cfg);
    source(cfg, &order, &Loops::new(cfg, &order, &dominators))
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-6 * expected;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(close), "{found:?}, not {expected:?}");
}

#[track_caller]
fn assert_relative(triples: &[(u32, u32, u32)], expected: &[f64]) {
    assert_close(analyse(&graph(expected.len(), triples), Frequencies::from_probabilities).relative(), expected);
}

/// `depth` loops inside each other, each of which turns 32 times.
fn nest(depth: u32) -> Vec<(u32, u32, u32)> {
    let chain = (0..=2 * depth).map(|block| (block, block + 1, 1));
    chain.chain((1..=depth).map(|level| (depth + level, depth + 1 - level, 31))).collect()
}

#[test]
fn branches_divide_and_loops_multiply() {
    assert_relative(&[(0, 1, 3), (0, 2, 1), (1, 3, 1), (2, 3, 1)], &[1.0, 0.75, 0.25, 1.0]);
    assert_relative(&nest(2), &[1.0, 32.0, 1024.0, 1024.0, 32.0, 1.0]);
    assert_relative(&[(0, 0, 3), (0, 1, 1)], &[1.0, 0.25]);
}

#[test]
fn impossible_edges_keep_the_least_probability() {
    assert_relative(&[(0, 1, 1), (1, 1, 7), (1, 2, 0)], &[1.0, 2147483648.0, 1.0]);
    assert_relative(&[(0, 1, 0), (0, 2, 0)], &[1.0, 0.5, 0.5]);
}

#[test]
fn endless_loops_turn_4096_times_and_unreachable_blocks_never_run() {
    assert_relative(&[(0, 1, 1), (1, 1, 1), (2, 1, 1)], &[1.0, 4096.0, 0.0]);
}

#[test]
fn a_cycle_with_two_entries_is_weighed_by_its_own_edges() {
    let triples = [(0, 1, 9), (0, 2, 1), (1, 2, 1), (2, 1, 1), (2, 3, 1)];
    assert_relative(&triples, &[1.0, 4.0 / 3.0, 8.0 / 3.0, 1.0]);
}

#[test]
fn a_spread_beyond_any_float_clamps_the_cold_blocks() {
    let frequencies = analyse(&graph(100_002, &nest(50_000)), Frequencies::from_probabilities);
    assert_eq!(frequencies.entry(), Frequency(1));
    assert_eq!(frequencies.block(Block(50_000)), Frequency(1 << 54));
    assert_close(&frequencies.relative()[49_999..50_001], &[HOTTEST / 32.0, HOTTEST]);
}

#[test]
fn branches_out_of_thousands_of_loops_are_handled() {
    let mut triples = nest(3000);
    triples.extend((3002..=6001).map(|outside| (3000, outside, 1)));
    let frequencies = analyse(&graph(6002, &triples), Frequencies::from_probabilities);
    assert!(frequencies.relative().iter().all(|frequency| (1.0..=HOTTEST).contains(frequency)));
}

#[test]
fn every_graph_gets_frequencies_in_range() {
    for cfg in random_graphs() {
        for source in [Frequencies::from_probabilities, Frequencies::from_loop_depth] {
            let frequencies = analyse(&cfg, source);
            assert_eq!(frequencies.scaled.iter().max(), Some(&Frequency(1 << 54)));
            assert!(!frequencies.scaled.contains(&Frequency::ZERO));
            assert_eq!(frequencies.relative()[0], 1.0);
            assert!(frequencies.relative.iter().chain(&frequencies.edges).all(|each| (0.0..=HOTTEST).contains(each)));
        }
    }
}

#[test]
fn loop_depth_follows_the_old_formula() {
    let frequencies = analyse(&graph(8, &nest(3)), Frequencies::from_loop_depth);
    assert_close(&frequencies.relative()[..4], &[1.0, 10.090909, 87.111111, 656.7579]);
}

#[test]
fn counts_decide_critical_edges_whatever_the_probabilities() {
    let cfg = graph(4, &[(0, 1, 1), (0, 2, 1), (1, 2, 1), (2, 2, 1), (2, 3, 1)]);
    let frequencies = Frequencies::scale(&cfg, vec![10.0, 1.0, 70.0, 10.0], edges::by_conservation);
    assert_close(&frequencies.edges, &[0.1, 0.9, 0.1, 6.0, 1.0]);
}
