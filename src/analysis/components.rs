//! Strongly connected components.

/// For each node, one member of its strongly connected component. Gabow's algorithm, without recursion.
pub(crate) fn components(successors: &[Vec<usize>]) -> Vec<usize> {
    const NONE: usize = usize::MAX;
    let (mut component, mut depth) = (vec![NONE; successors.len()], vec![NONE; successors.len()]);
    // Nodes without a component yet, and the depths among them at which a component may start.
    let (mut open, mut starts) = (Vec::new(), Vec::new());
    let mut path: Vec<_> = (0..successors.len()).map(|root| (root, None)).collect();
    while let Some((node, next_edge)) = path.pop() {
        match next_edge {
            None if depth[node] == NONE => {
                depth[node] = open.len();
                starts.push(open.len());
                open.push(node);
                path.push((node, Some(0)));
            }
            None if component[node] == NONE => starts.truncate(starts.partition_point(|&start| start <= depth[node])),
            None => {}
            Some(edge) if edge < successors[node].len() => {
                path.extend([(node, Some(edge + 1)), (successors[node][edge], None)]);
            }
            Some(_) if starts.last() == Some(&depth[node]) => {
                starts.pop();
                open.drain(depth[node]..).for_each(|member| component[member] = node);
            }
            Some(_) => {}
        }
    }
    component
}

#[cfg(test)]
mod tests {
    use super::components;

    #[test]
    fn components_are_mutual_reachability_on_every_graph_of_four_nodes() {
        for edges in 0..1u32 << 16 {
            let mut reaches = [0, 1, 2, 3].map(|from| edges >> (4 * from) & 15);
            let successors = reaches.map(|set| (0..4).filter(|to| set >> to & 1 == 1).collect());
            for (via, from) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                reaches[from] |= if reaches[from] >> via & 1 == 1 { reaches[via] } else { 0 };
            }
            let component = components(&successors);
            for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                let is_mutual = a == b || reaches[a] >> b & reaches[b] >> a & 1 == 1;
                assert_eq!(component[a] == component[b], is_mutual, "{successors:?}");
            }
        }
    }

    #[test]
    fn a_long_cycle_needs_no_stack() {
        let ring: Vec<_> = (0..300_000).map(|node| vec![(node + 1) % 300_000]).collect();
        assert!(components(&ring).windows(2).all(|pair| pair[0] == pair[1]));
    }
}
