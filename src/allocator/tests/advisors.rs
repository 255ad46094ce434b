//! Policies that see a whole eviction at once.

use crate::allocator::testing::{allocate, generated, params};
use crate::allocator::{AllocError, Allocator, EvictionAdvisor, EvictionDecision, EvictionPolicy, Params, Plugin};
use crate::analysis::Analyses;

type Answer = fn(usize, &EvictionDecision) -> Result<Option<usize>, String>;

/// Answers by a function of how often it has been asked.
#[derive(Clone, Copy)]
struct Counting(Answer, usize);

impl EvictionPolicy for Counting {
    fn name(&self) -> &'static str {
        "counting"
    }

    fn advisor(&self) -> Option<Box<dyn EvictionAdvisor>> {
        Some(Box::new(*self))
    }
}

impl EvictionAdvisor for Counting {
    fn choose(&mut self, decision: &EvictionDecision) -> Result<Option<usize>, String> {
        self.1 += 1;
        self.0(self.1, decision)
    }
}

fn advised_by(answer: Answer) -> Params {
    let mut params = params(&[("queue.budget", "100"), ("eviction.record", "true")]);
    params.eviction.policy = Plugin(Box::leak(Box::new(Counting(answer, 0))));
    params
}

#[test]
fn any_legal_answers_give_correct_code_and_are_recorded() {
    let params = advised_by(|asked, decision| Ok(Some(asked % decision.candidates.len())));
    let mut decisions = 0;
    for function in ["x86-64", "thumb2"].into_iter().flat_map(|target| generated(target, 6)) {
        for (asked, record) in (1..).zip(allocate(&function, &params).evictions) {
            let registers: Vec<_> = record.observation.columns.iter().map(|it| it.0).filter(|&it| it < 32).collect();
            assert_eq!(record.chosen, registers[asked % registers.len()]);
            decisions += 1;
        }
    }
    assert!(decisions > 100, "{decisions}");
}

#[test]
fn a_failure_or_an_illegal_answer_fails_the_function() {
    let cases: [(Answer, &str); 3] = [
        (|_, _| Err("no model".into()), "no model"),
        (|_, _| Ok(Some(99)), "chose candidate 99"),
        (|_, _| Ok(None), "cannot be spilled"),
    ];
    for (answer, cause) in cases {
        let params = advised_by(answer);
        let error = generated("x86-64", 6).iter().find_map(|function| {
            Allocator::default().allocate(function, &Analyses::new(function, params.frequency.source), &params).err()
        });
        assert!(matches!(&error, Some(AllocError::Policy(text)) if text.contains(cause)), "{cause}: {error:?}");
    }
}

#[test]
fn recording_changes_no_code() {
    for function in generated("thumb2", 6) {
        let [plain, recorded] = ["false", "true"].map(|on| allocate(&function, &params(&[("eviction.record", on)])));
        assert!(plain.allocation == recorded.allocation && plain.evictions.is_empty());
        assert!(plain.stats.evictions == 0 || !recorded.evictions.is_empty());
    }
}
