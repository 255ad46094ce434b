//! Searches for prices of the limits that make the bound high.
//!
//! With a price on each limit, the cheapest bits are a minimum cut, and its capacity, less what the limits are worth,
//! is a bound. One cut gives a bound for every choice of saves at once. Each choice keeps the best that it has seen,
//! and the function's bound is the lowest of those. Each round moves the prices to raise that lowest one: up where its
//! limits are broken, and down where they have room.

use super::Bound;
use super::components::Components;
use super::parts::divide;
use super::problem::Problem;

const MOST_ROUNDS: usize = 150;
/// The search ends once it has visited this many nodes, arcs and limits.
const MOST_EFFORT: usize = 20_000_000;
/// The share of the sums that is taken off for their rounding errors.
const ROUNDING: f64 = 1e-12;
/// How much of the running mean of the solutions each round keeps.
const MEMORY: f64 = 0.9;

// How the step of a price changes. The values are the best found on the tuning programs.
/// The first step, as a share of a reload in the limit's block, or in the entry if that is colder.
const FIRST_STEP: f64 = 0.02;
/// What a step gains while its direction holds. Half of this is left in the last round.
const GROWTH: f64 = 0.3;
/// What is left of a step when its direction turns.
const SHRINKING: f64 = 0.75;
/// The least step, as a share of the price. It falls to nothing in the last round.
const LEAST_STEP: f64 = 0.1;

/// One choice of saves.
struct Choice<'a> {
    site: usize,
    /// Per pool.
    registers: &'a [u32],
    /// What the saves cost.
    price: f64,
    /// The best bound so far for allocations that choose it.
    bound: f64,
}

/// The price of one limit.
#[derive(Clone, Copy)]
struct Multiplier {
    price: f64,
    /// How far the price moves if there is one register too many. It grows while the direction holds, and shrinks at a turn.
    step: f64,
    last_excess: i32,
}

pub(super) fn solve(problem: &Problem) -> Bound {
    let counts = problem.saves.counts();
    let mut choices: Vec<Choice> = Vec::new();
    for (site, place) in problem.saves.sites.iter().enumerate() {
        choices.extend(counts.iter().skip(site.min(1)).map(|registers| {
            let price = place.price * f64::from(registers.iter().sum::<u32>());
            Choice { site, registers, price, bound: f64::NEG_INFINITY }
        }));
    }
    let mut search = Search::new(problem);
    let (mut lowest, mut mean) = (0, vec![0.0; problem.bits as usize]);
    for round in 0..MOST_ROUNDS {
        search.raise(&mut choices);
        lowest = (0..choices.len()).min_by(|&a, &b| choices[a].bound.total_cmp(&choices[b].bound)).unwrap_or(0);
        let is_optimal = !search.step(&choices[lowest], round as f64 / MOST_ROUNDS as f64);
        let memory = if round == 0 || is_optimal { 0.0 } else { MEMORY };
        for (mean, &bit) in mean.iter_mut().zip(&search.components.solution) {
            *mean = memory * *mean + (1.0 - memory) * f64::from(bit);
        }
        let overhead = (round + 1) * (problem.limits.len() + problem.loads.len() + choices.len());
        if is_optimal || search.components.effort + overhead > MOST_EFFORT {
            break;
        }
    }
    let total = choices[lowest].bound.max(0.0);
    Bound { total, parts: divide(problem, total, choices[lowest].price, &mean) }
}

struct Search<'a> {
    problem: &'a Problem,
    components: Components,
    /// Per limit.
    multipliers: Vec<Multiplier>,
    /// Per bit, whether the cut decides it, and the sum of the prices of its limits.
    is_open: Vec<bool>,
    bit_prices: Vec<f64>,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem) -> Self {
        let components = Components::new(problem);
        let mut is_open = vec![false; problem.bits as usize];
        components.open_bits().for_each(|bit| is_open[bit as usize] = true);
        let first = |frequency: f64| Multiplier {
            price: 0.0,
            step: FIRST_STEP * problem.reload * frequency.min(1.0),
            last_excess: 0,
        };
        let multipliers = problem.limits.iter().map(|limit| first(problem.frequencies[limit.block.index()])).collect();
        Self { problem, components, multipliers, is_open, bit_prices: vec![0.0; problem.bits as usize] }
    }

    /// Cuts with the current prices, and raises the bounds of `choices` with the result.
    fn raise(&mut self, choices: &mut [Choice]) {
        let (problem, saves) = (self.problem, &self.problem.saves);
        // Sums restart in each block, so that a hot block's prices do not drown a cold one's.
        let mut sums: Vec<(f64, f64)> = Vec::with_capacity(problem.limits.len());
        let (mut block, mut sum, mut worth) = (None, 0.0, 0.0);
        let mut magnitude = 0.0;
        // Per site and pool, what one more register is worth to the blocks that the site dominates.
        let pools = saves.savable.len();
        let mut gains = vec![0.0; saves.sites.len() * pools];
        for (limit, &Multiplier { price, .. }) in problem.limits.iter().zip(&self.multipliers) {
            let before = if block.replace(limit.block) == Some(limit.block) { sum } else { 0.0 };
            sum = before + price;
            sums.push((before, sum));
            worth += price * f64::from(limit.capacity);
            magnitude += price * f64::from(limit.capacity.abs());
            if let Some(pool) = limit.raised_by.map(usize::from) {
                gains[saves.site_of[limit.block.index()] * pools + pool] += price * f64::from(saves.savable[pool].gain);
            }
        }
        for (index, site) in saves.sites.iter().enumerate().rev() {
            for (parent, pool) in site.parent.into_iter().flat_map(|parent| (0..pools).map(move |pool| (parent, pool)))
            {
                gains[parent * pools + pool] += gains[index * pools + pool];
            }
        }
        problem.loads.iter().for_each(|load| self.bit_prices[load.bit as usize] = 0.0);
        for load in &problem.loads {
            let price = f64::from(load.weight) * (sums[load.limits.end - 1].1 - sums[load.limits.start].0);
            magnitude += price.abs();
            self.bit_prices[load.bit as usize] += price;
            worth -= if self.is_open[load.bit as usize] { 0.0 } else { price };
        }
        let (cut, credit) = (self.components.minimise(&self.bit_prices), problem.credit.iter().sum::<f64>());
        let unsaved = cut - worth - credit - ROUNDING * (magnitude + cut.abs() + credit);
        for choice in choices {
            let per_pool = choice.registers.iter().zip(&gains[choice.site * pools..]);
            let gain: f64 = per_pool.map(|(&count, gain)| f64::from(count) * gain).sum();
            choice.bound = choice.bound.max(unsaved + choice.price - gain * (1.0 + ROUNDING));
        }
    }

    /// Moves the prices for `choice`. False if none needs to move: the last solution is then the optimum.
    fn step(&mut self, choice: &Choice, progress: f64) -> bool {
        let (problem, saves) = (self.problem, &self.problem.saves);
        let mut changes = vec![0; problem.limits.len() + 1];
        for load in problem.loads.iter().filter(|load| self.components.solution[load.bit as usize]) {
            changes[load.limits.start] += load.weight;
            changes[load.limits.end] -= load.weight;
        }
        let (covered, mut used, mut has_moved) = (saves.covered_by(choice.site), 0, false);
        let (up, floor) = (1.0 + GROWTH * (1.0 - progress / 2.0), LEAST_STEP * (1.0 - progress) * (1.0 - progress));
        for ((limit, multiplier), change) in problem.limits.iter().zip(&mut self.multipliers).zip(changes) {
            used += change;
            let pool = limit.raised_by.map(usize::from).filter(|_| covered[saves.site_of[limit.block.index()]]);
            let saved = pool.map_or(0, |pool| choice.registers[pool] * saves.savable[pool].gain);
            let excess = used - limit.capacity - saved as i32;
            if excess == 0 || excess < 0 && multiplier.price == 0.0 {
                continue;
            }
            let frequency = problem.frequencies[limit.block.index()];
            let factor = if excess * multiplier.last_excess >= 0 { up } else { SHRINKING };
            multiplier.step = (multiplier.step * factor).max(floor * multiplier.price).min(problem.reload * frequency);
            let pull = f64::from(excess.signum()) * f64::from(excess.abs()).sqrt();
            multiplier.price = (multiplier.price + multiplier.step * pull).max(0.0);
            multiplier.last_excess = excess;
            has_moved = true;
        }
        has_moved
    }
}
