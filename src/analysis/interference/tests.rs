//! The two implementations agree, before and after merges.

use super::*;
use crate::analysis::{Analyses, FrequencySource};
use crate::generate::{Generator, Recipe};
use crate::ir::Function;
use crate::mir::Module;

fn both(function: &Function) -> (LiveIntervals, Graph) {
    let analyses = Analyses::new(function, FrequencySource::Probabilities);
    (LiveIntervals::new(function, &analyses.liveness), Graph::new(function, &analyses, usize::MAX).unwrap())
}

fn blackfin(body: &str) -> Function {
    let text = format!("# target: blackfin\n---\nname: f\nbody: |\n  bb.0:\n{body}...\n");
    Module::parse("test.mir", text).unwrap().function(0).unwrap().function
}

const TWO_COPIES: &str = "    %0:d = LOADimm 1
    %1:d = COPY %0
    %2:d = COPY %0
    %3:d = ADD %1, %2
    $r0 = SUB %3, %1
    RTS implicit $r0
";

#[test]
fn copies_of_one_value_stop_interfering_once_one_is_merged_with_it() {
    let (mut intervals, mut graph) = both(&blackfin(TWO_COPIES));
    for subject in [&mut intervals as &mut dyn Interference, &mut graph] {
        assert!(!subject.interferes(Value(0), Value(1)));
        assert!(subject.interferes(Value(1), Value(2)));
        subject.merge(Value(0), Value(1));
        assert!(!subject.interferes(Value(1), Value(2)));
        assert!(subject.interferes(Value(0), Value(3)));
        assert!(!subject.interferes(Value(2), Value(3)));
    }
}

#[test]
fn a_graph_past_its_limit_is_refused() {
    let function = blackfin(TWO_COPIES);
    let analyses = Analyses::new(&function, FrequencySource::Probabilities);
    assert!(Graph::new(&function, &analyses, 3).is_ok());
    assert_eq!(Graph::new(&function, &analyses, 2).err(), Some(super::graph::GraphTooLarge));
}

#[test]
fn intervals_and_graph_agree_on_generated_functions() {
    let mut answers = [0; 2];
    for target in ["x86-64", "thumb2", "blackfin"] {
        let recipe = Recipe { target: target.into(), size: 100, copies: 0.7, floats: 0.0, ..Recipe::default() };
        let module = Module::parse("generated.mir", Generator::new(&recipe).unwrap().file(7, 0..12)).unwrap();
        for index in 0..module.len() {
            let function = module.function(index).unwrap().function;
            let (mut intervals, mut graph) = both(&function);
            let moves: Vec<_> = function.code.insts.iter().filter_map(|inst| Move::of(&function, inst)).collect();
            for &Move { to, from } in &moves {
                for other in moves.iter().map(|each| each.from) {
                    if graph.leader(other) != graph.leader(to) {
                        assert_eq!(intervals.interferes(to, other), graph.interferes(to, other), "{}", function.name);
                        answers[usize::from(graph.interferes(to, other))] += 1;
                    }
                }
                if graph.leader(to) != graph.leader(from) && !graph.interferes(to, from) {
                    assert_eq!(intervals.merge(to, from), graph.merge(to, from));
                }
            }
        }
    }
    assert!(answers.iter().all(|&count| count > 1000), "{answers:?}");
}
