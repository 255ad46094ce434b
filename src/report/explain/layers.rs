//! A layered drawing of a graph without cycles, after Sugiyama.
//!
//! Each node goes one layer below its lowest predecessor. An edge gets a bend in every layer that it
//! crosses, so it passes between nodes. Sweeps then order each layer by the mean position of its
//! neighbours, and move everything as near its neighbours as the spacing allows.

/// A node's width with the space beside it, and a bend's.
pub(super) const NODE_WIDTH: f64 = 104.0;
const BEND_WIDTH: f64 = 12.0;

const SWEEPS: usize = 8;

/// The most bends in a drawing. Past this the longest edges get no route, which keeps the time linear.
const BENDS: usize = 4000;

/// A place: how far across, and which layer.
pub(super) type Spot = (f64, usize);

pub(super) struct Drawing {
    pub nodes: Vec<Spot>,
    /// For each edge, its ends and bends from the top down. It is empty for an edge too long to draw.
    pub routes: Vec<Vec<Spot>>,
}

/// A node or a bend.
#[derive(Clone, Default)]
struct LayerItem {
    layer: usize,
    x: f64,
    width: f64,
    /// Its neighbours above, and those below.
    neighbours: [Vec<usize>; 2],
}

/// Draws `count` nodes. Each of `edges` goes from a lower number to a higher.
pub(super) fn draw(count: usize, edges: &[(usize, usize)]) -> Drawing {
    let mut items = vec![LayerItem { width: NODE_WIDTH, ..LayerItem::default() }; count];
    let mut order: Vec<_> = (0..edges.len()).collect();
    order.sort_by_key(|&edge| edges[edge]);
    for (from, to) in order.iter().map(|&edge| edges[edge]) {
        items[to].layer = items[to].layer.max(items[from].layer + 1);
    }
    order.sort_by_key(|&edge| items[edges[edge].1].layer - items[edges[edge].0].layer);
    let mut chains = vec![Vec::new(); edges.len()];
    for edge in order {
        let (from, to) = edges[edge];
        let crossed = items[from].layer + 1..items[to].layer;
        if items.len() - count + crossed.len() > BENDS {
            break;
        }
        let first = items.len();
        items.extend(crossed.map(|layer| LayerItem { layer, width: BEND_WIDTH, ..LayerItem::default() }));
        chains[edge] = [from].into_iter().chain(first..items.len()).chain([to]).collect();
        for link in chains[edge].windows(2) {
            items[link[0]].neighbours[1].push(link[1]);
            items[link[1]].neighbours[0].push(link[0]);
        }
    }
    arrange(&mut items);
    let left = items.iter().map(|item| item.x - item.width / 2.0).fold(f64::INFINITY, f64::min);
    let spot = |item: usize| (items[item].x - left, items[item].layer);
    let routes = chains.into_iter().map(|chain| chain.into_iter().map(spot).collect()).collect();
    Drawing { nodes: (0..count).map(spot).collect(), routes }
}

fn arrange(items: &mut [LayerItem]) {
    let mut layers = vec![Vec::new(); items.iter().map(|item| item.layer + 1).max().unwrap_or(0)];
    (0..items.len()).for_each(|item| layers[items[item].layer].push(item));
    for sweep in 0..2 * SWEEPS {
        // The first sweeps look only where they came from, and reorder. The rest look both ways, and straighten.
        let (upwards, reorders) = (sweep % 2, sweep < SWEEPS);
        for step in 0..layers.len() {
            let layer = if upwards == 1 { layers.len() - 1 - step } else { step };
            let wish = |&item: &usize| {
                let sides = if reorders { &items[item].neighbours[upwards..=upwards] } else { &items[item].neighbours };
                let (sum, count) =
                    sides.iter().flatten().fold((0.0, 0.0), |(sum, count), &it| (sum + items[it].x, count + 1.0));
                (item, if count > 0.0 { sum / count } else { items[item].x })
            };
            let mut wishes: Vec<_> = layers[layer].iter().map(wish).collect();
            if reorders {
                wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
                layers[layer] = wishes.iter().map(|&(item, _)| item).collect();
            }
            space_out(items, &wishes);
        }
    }
}

/// Puts a layer's items in order as near their wishes as they can be. Items that would overlap
/// form a run, which sits at the mean of its members' wishes.
fn space_out(items: &mut [LayerItem], wishes: &[(usize, f64)]) {
    let mut runs: Vec<(f64, usize)> = Vec::new();
    let mut packed = 0.0;
    for &(item, wish) in wishes {
        let item = &mut items[item];
        item.x = packed + item.width / 2.0;
        packed += item.width;
        let mut run = (wish - item.x, 1);
        while let Some(before) = runs.pop_if(|before| before.0 / before.1 as f64 > run.0 / run.1 as f64) {
            run = (run.0 + before.0, run.1 + before.1);
        }
        runs.push(run);
    }
    let shifts = runs.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    wishes.iter().zip(shifts).for_each(|(&(item, _), shift)| items[item].x += shift);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_is_symmetric_and_a_long_edge_passes_beside_nodes() {
        let diamond = draw(4, &[(0, 1), (0, 2), (1, 3), (2, 3)]).nodes;
        assert_eq!(diamond, [(104.0, 0), (52.0, 1), (156.0, 1), (104.0, 2)]);
        let skip = draw(3, &[(0, 1), (1, 2), (0, 2)]);
        assert!((skip.routes[2][1].0 - skip.nodes[1].0).abs() >= NODE_WIDTH / 2.0);
    }

    #[test]
    fn many_long_edges_stay_within_the_limit() {
        let edges: Vec<_> = (0..500).flat_map(|node| [(node, node + 1), (node, 501)]).collect();
        let routes = draw(502, &edges).routes;
        assert!(routes.iter().map(|route| route.len().saturating_sub(2)).sum::<usize>() <= BENDS);
        assert!(routes.iter().step_by(2).all(|route| route.len() == 2));
    }
}
