//! The allocator's trace in words: a sentence for each decision.

use std::ops::Range;

use maud::{Markup, html};
use serde_json::{Value as Json, json};

use super::value_link;
use crate::allocator::Reason;
use crate::allocator::trace::{Event, Trace};
use crate::analysis::{Bundle, Bundles, Point};
use crate::ir::{Block, Value};
use crate::mir::Parsed;
use crate::report::show::{amount, counted};
use crate::target::Reg;

/// How many ranges or blocks a sentence names.
const NAMED: usize = 8;

/// How many steps back the start of a turn is looked for.
const LEAD_UP: usize = 6;

/// Words, of which some name values.
#[derive(Default)]
pub(super) struct Sentence(Vec<(String, Option<Value>)>);

impl Sentence {
    pub fn say(mut self, words: impl Into<String>) -> Self {
        self.0.push((words.into(), None));
        self
    }

    /// Adds `names` with commas between. Those that a reader would not get through are only counted.
    fn list(mut self, names: impl ExactSizeIterator<Item = (String, Value)>) -> Self {
        let count = names.len();
        for (position, (name, value)) in names.enumerate() {
            self = self.say(if position > 0 && position < NAMED { ", " } else { "" });
            self.0.push((if position < NAMED { name } else { String::new() }, Some(value)));
        }
        self.say(if count > NAMED { format!(" and {} more", count - NAMED) } else { String::new() })
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(words, _)| words.as_str()).collect()
    }

    /// The values that it is about, each once.
    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<_> = self.0.iter().filter_map(|&(_, value)| value).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// For the page's script: text, or a value's number with the name of its range.
    pub fn json(&self) -> Vec<Json> {
        let runs = self.0.chunk_by(|a, b| a.1.is_none() && b.1.is_none());
        let word = |run: &[(String, Option<Value>)]| match &run[0] {
            (name, Some(value)) => json!([value.0, name]),
            _ => run.iter().map(|(words, _)| words.as_str()).collect::<String>().into(),
        };
        runs.map(word).filter(|word| word != "").collect()
    }

    pub fn html(&self) -> Markup {
        html! { @for (words, value) in self.0.iter().filter(|(words, _)| !words.is_empty()) {
            @match value { Some(value) => (value_link(*value, words)), None => (words) }
        } }
    }
}

pub(super) struct LoggedDecision<'a> {
    /// Its number, counting from 1.
    pub step: usize,
    pub event: &'a Event,
    /// The event that took its range off the queue.
    turn: Option<&'a Event>,
    pub sentence: Sentence,
}

/// What a decision did, without the weights and prices behind it, which two policies can put differently.
#[derive(PartialEq)]
enum DecisionEffect<'a> {
    Cut(u32, Vec<&'a [(Point, Point)]>),
    Evict(u32, u16),
    Other(&'a Event),
}

/// One side's decisions.
pub(super) struct DecisionLog<'a> {
    pub parsed: &'a Parsed,
    trace: &'a Trace,
    bundles: Bundles,
    /// By range: `%12`, or `%12#3` for a piece.
    names: Vec<String>,
    decisions: Vec<LoggedDecision<'a>>,
}

/// A block's label without its name in the source: `bb.3`.
pub(super) fn short_label(parsed: &Parsed, block: Block) -> &str {
    let label = parsed.block_label(block);
    label.match_indices('.').nth(1).map_or(label, |(dot, _)| &label[..dot])
}

impl<'a> DecisionLog<'a> {
    pub fn new(parsed: &'a Parsed, trace: &'a Trace) -> Self {
        let mut pieces = vec![0; parsed.function.values.len()];
        let names = trace.ranges.iter().map(|range| {
            let (name, count) = (parsed.value_name(Value(range.value)), &mut pieces[range.value as usize]);
            *count += usize::from(range.parent.is_some());
            if range.parent.is_some() { format!("{name}#{count}") } else { name.into() }
        });
        let bundles = Bundles::new(&parsed.function.cfg);
        let mut log = Self { parsed, trace, bundles, names: names.collect(), decisions: Vec::new() };
        let mut turn = None;
        for event in &trace.events {
            match event {
                Event::Dequeue { .. } => turn = Some(event),
                _ => {
                    let (step, turn) = (log.decisions.len() + 1, turn.take());
                    let sentence = log.sentence(event).say(turn.map(|it| log.sentence(it).plain()).unwrap_or_default());
                    log.decisions.push(LoggedDecision { step, event, turn, sentence });
                }
            }
        }
        log
    }

    pub fn decisions(&self, only: Option<Value>) -> impl Iterator<Item = &LoggedDecision<'a>> {
        self.decisions.iter().filter(move |it| only.is_none_or(|value| it.sentence.values().contains(&value)))
    }

    pub fn step(&self, step: usize) -> &LoggedDecision<'a> {
        &self.decisions[step - 1]
    }

    pub fn register(&self, reg: u16) -> String {
        format!("${}", self.parsed.function.machine.target().reg(Reg(reg)).name)
    }

    /// `sentence`, followed by the names of `ranges`.
    pub fn ranges(&self, sentence: Sentence, ranges: &[u32]) -> Sentence {
        sentence.list(
            ranges.iter().map(|&it| (self.names[it as usize].clone(), Value(self.trace.ranges[it as usize].value))),
        )
    }

    /// Where a bundle of edges is: before the blocks that it enters, or after the one that returns.
    pub fn bundle(&self, bundle: u32) -> String {
        let blocks = self.bundles.blocks(Bundle(bundle));
        let entered: Vec<_> = blocks.iter().copied().filter(|&it| self.bundles.of(it)[0] == Bundle(bundle)).collect();
        let (side, blocks) = if entered.is_empty() { ("after", blocks) } else { ("before", &entered[..]) };
        let named: Vec<_> = blocks.iter().take(2).map(|&block| short_label(self.parsed, block)).collect();
        let more = if blocks.len() > 2 { format!(" +{}", blocks.len() - 2) } else { String::new() };
        format!("{side} {}{more}", named.join(" "))
    }

    fn sentence(&self, event: &Event) -> Sentence {
        let about = |range: &u32, words: String| self.ranges(Sentence::default(), &[*range]).say(words);
        match event {
            Event::Dequeue { stage, weight, .. } => {
                let weight = if weight.is_infinite() {
                    "unspillable".into()
                } else {
                    format!("weight {}", amount((*weight).into()))
                };
                Sentence::default().say(format!(" ({weight}, stage {})", json!(stage).as_str().unwrap_or_default()))
            }
            Event::Assign { range, reg } => about(range, format!(" gets {}", self.register(*reg))),
            Event::Eviction { range, reason, candidates, chosen } => {
                let purpose = match reason {
                    Reason::Needed => "",
                    Reason::Hint => " to get its hint",
                    Reason::Cheaper => " to get a cheaper register",
                };
                match candidates.iter().find(|candidate| Some(candidate.reg) == *chosen) {
                    None => about(range, format!(" finds nothing to evict{purpose}")),
                    Some(it) if it.victims.is_empty() => about(range, format!(" finds {} free", self.register(it.reg))),
                    Some(it) => {
                        let evicts = self.ranges(about(range, " evicts ".into()), &it.victims);
                        evicts.say(format!(" from {}{purpose}", self.register(it.reg)))
                    }
                }
            }
            Event::Defer { range } => about(range, " waits for the others".into()),
            Event::Network { range, reg, nodes, .. } => {
                let reg = reg.map_or("a compact region".into(), |reg| self.register(reg));
                let kept = nodes.iter().filter(|node| node.in_register).count();
                about(range, format!(" is placed in {reg} at {kept} of {}", counted(nodes.len(), "bundle")))
            }
            Event::Split { range, kind, pieces } => {
                self.ranges(about(range, format!(" is split ({kind}) into ")), pieces)
            }
            Event::Spill { range, pieces } if pieces.is_empty() => about(range, " is spilled".into()),
            Event::Spill { range, pieces } => self.ranges(about(range, " is spilled, but for ".into()), pieces),
            Event::Recolour { range, reg } => about(range, format!(" moves to {}", self.register(*reg))),
            Event::Improve { step, values, gain } => {
                let names = values.iter().map(|&it| (self.parsed.value_name(Value(it)).into(), Value(it)));
                let moved = Sentence::default().say(format!("the {step} pass places afresh ")).list(names);
                moved.say(format!(
                    " (a gain of {} by the variant's own prices, not by the score)",
                    amount((*gain).into())
                ))
            }
        }
    }

    fn effects(&self) -> impl Iterator<Item = (usize, DecisionEffect<'a>)> {
        let extents = |pieces: &[u32]| pieces.iter().map(|&it| &self.trace.ranges[it as usize].segments[..]).collect();
        self.decisions.iter().filter_map(move |decision| {
            let effect = match decision.event {
                Event::Network { .. } => return None,
                Event::Eviction { range, candidates, chosen, .. } => {
                    let taken = candidates.iter().find(|it| Some(it.reg) == *chosen && !it.victims.is_empty())?;
                    DecisionEffect::Evict(*range, taken.reg)
                }
                Event::Split { range, pieces, .. } => DecisionEffect::Cut(*range, extents(pieces)),
                other => DecisionEffect::Other(other),
            };
            Some((decision.step, effect))
        })
    }

    /// For each log, the steps that lead up to its first decision whose effect differs, unless all agree.
    pub fn parting(&self, other: &Self) -> Option<[Range<usize>; 2]> {
        let (mut ours, mut theirs, mut agreed) = (self.effects(), other.effects(), [0, 0]);
        loop {
            match (ours.next(), theirs.next()) {
                (None, None) => return None,
                (Some(first), Some(second)) if first.1 == second.1 => agreed = [first.0, second.0],
                (first, second) => {
                    return Some([
                        self.lead_up(agreed[0], first.map(|it| it.0)),
                        other.lead_up(agreed[1], second.map(|it| it.0)),
                    ]);
                }
            }
        }
    }

    /// The steps after `agreed` up to `differing`, from the start of their range's turn. A step that had no effect, such
    /// as an eviction that found no victim, is often the very reason for the difference.
    fn lead_up(&self, agreed: usize, differing: Option<usize>) -> Range<usize> {
        let Some(differing) = differing else { return agreed + 1..self.decisions.len() + 1 };
        let opens =
            |&step: &usize| self.step(step).turn.is_some() || matches!(self.step(step).event, Event::Improve { .. });
        let start = (1..=agreed + 1).rev().take(LEAD_UP).find(opens).unwrap_or(agreed + 1);
        start..differing + 1
    }

    pub fn json(&self, variant: &str, decision: &LoggedDecision) -> Json {
        let mut object = json!(decision.event);
        self.name_ids("", &mut object);
        if let Some(Event::Dequeue { stage, weight, .. }) = decision.turn {
            (object["stage"], object["weight"]) = (json!(stage), json!(weight));
        }
        if let Event::Improve { step, .. } = decision.event {
            object["pass"] = (*step).into();
        }
        object["variant"] = variant.into();
        object["step"] = decision.step.into();
        object["text"] = decision.sentence.plain().into();
        object
    }

    /// Puts names in place of the trace's numbers for ranges, values, registers and blocks.
    fn name_ids(&self, key: &str, json: &mut Json) {
        match (key, json.as_u64().map(|id| id as u32)) {
            ("range" | "pieces" | "victims", Some(id)) => *json = self.names[id as usize].as_str().into(),
            ("values", Some(id)) => *json = self.parsed.value_name(Value(id)).into(),
            ("reg" | "chosen", Some(id)) => *json = self.register(id as u16).into(),
            ("block", Some(id)) => *json = short_label(self.parsed, Block(id)).into(),
            ("verdict", _) if json["Err"].is_string() => *json = json!({ "refused": json["Err"] }),
            ("verdict", _) => *json = json!({ "broken_hints": json["Ok"][0], "cost": json["Ok"][1] }),
            _ => match json {
                Json::Array(items) => items.iter_mut().for_each(|item| self.name_ids(key, item)),
                Json::Object(fields) => fields.iter_mut().for_each(|(key, field)| self.name_ids(key, field)),
                _ => {}
            },
        }
    }
}
