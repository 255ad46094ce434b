//! Allocates one function again, keeping all that explains the result.

mod llvm_code;

use std::path::Path;

use super::results::{OK, Run, StoreError, Table};
use super::{Contender, RunSettings};
use crate::allocator::Params;
use crate::allocator::trace::Trace;
use crate::analysis::{FlowAnalysis, FrequencySource};
use crate::cost::{self, Cost};
use crate::ir::{Allocation, Code, EdgeId, Function};
use crate::llvm::{self, Cache, Counts, LlvmVariant, MirFile};
use crate::mir::{Module, Parsed};
use crate::parameter::hint;
use crate::pipeline::{Pipeline, Traced};
use llvm_code::LlvmCode;

/// How many places an error about an ambiguous function names.
const NAMED_PLACES: usize = 5;

/// A cost further than this from the stored one is not the same cost, rounded.
const TOLERANCE: f64 = 1e-3;

/// A finished allocation.
pub(crate) enum Product {
    Ours { allocation: Allocation, trace: Trace },
    Llvm(LlvmCode),
}

impl Product {
    pub fn code(&self) -> &Code {
        match self {
            Self::Ours { allocation, .. } => &allocation.code,
            Self::Llvm(theirs) => &theirs.code,
        }
    }

    pub fn split_edges(&self) -> &[EdgeId] {
        match self {
            Self::Ours { allocation, .. } => &allocation.split_edges,
            Self::Llvm(_) => &[],
        }
    }
}

/// What one variant made of the function.
pub(crate) struct ExplainedSide {
    pub name: String,
    /// With the saved list and the call masks that this side had.
    pub function: Function,
    pub product: Product,
    pub cost: Cost,
    /// By block of the input, with the code on the edges that leave it.
    pub block_costs: Vec<f64>,
}

/// One function under one variant or two.
pub struct Explanation {
    pub(crate) parsed: Parsed,
    pub(crate) file: String,
    /// With the frequencies that every side is scored with.
    pub(crate) flow: FlowAnalysis,
    pub(crate) sides: Vec<ExplainedSide>,
    /// What went wrong: a side that failed, or one that is not what the run stored.
    pub problems: Vec<String>,
    /// Whether a side could not be allocated.
    pub failed: bool,
    /// Whether the checker rejected a side. It is shown all the same.
    pub rejected: bool,
}

/// Which function is meant.
pub struct Wanted<'a> {
    /// Its name; it can be left out where there is only one function.
    pub function: Option<&'a str>,
    /// Its `file` in a run, where the name is not enough.
    pub file: Option<&'a str>,
    /// Its `corpus` in a run, where name and file are not enough.
    pub corpus: Option<&'a str>,
    /// Whether a symbol goes by a name other than its own, as a mangled one does.
    pub is_alias: fn(symbol: &str, name: &str) -> bool,
}

impl Wanted<'_> {
    /// The one place that has the function, given each function's place and symbol.
    fn pick<P: Clone>(
        &self,
        found: &[(P, String)],
        show: impl Fn(&(P, String)) -> String,
    ) -> Result<(P, String), String> {
        let name = self.function.unwrap_or_default();
        let exact: Vec<_> = found.iter().filter(|(_, symbol)| symbol == name).collect();
        let loose = || found.iter().filter(|(_, it)| self.function.is_none() || (self.is_alias)(it, name)).collect();
        match &if exact.is_empty() { loose() } else { exact }[..] {
            [only] => Ok((*only).clone()),
            [] => {
                let hint = hint(name, found.iter().map(|(_, symbol)| symbol.as_str()));
                let among = if self.file.or(self.corpus).is_some() { " in that file or corpus" } else { "" };
                Err(format!("no function is called `{name}`{among}{hint}"))
            }
            many => {
                let some: Vec<_> = many.iter().take(NAMED_PLACES).map(|it| show(it)).collect();
                Err(format!("{} functions could be meant; choose one, such as\n{}", many.len(), some.join("\n")))
            }
        }
    }
}

impl Explanation {
    /// Explains a function of the MIR file at `path`, scored with the default weights.
    pub fn of_file(path: &Path, wanted: &Wanted, sides: Vec<(String, Contender)>) -> Result<Self, String> {
        let module = Module::read(path).map_err(|error| error.to_string())?;
        let found: Vec<_> = (0..module.len()).map(|index| (index, module.name(index).to_owned())).collect();
        let picked = wanted.pick(&found, |(_, symbol)| flags(&[("function", symbol)]));
        let (index, _) = picked.map_err(|cause| format!("{}: {cause}", path.display()))?;
        Self::new(&module, index, Some(path), &RunSettings::default(), sides)
    }

    /// Explains a function of a stored run under the variants called `names`.
    pub fn of_run(run: &Run, wanted: &Wanted, names: &[&str]) -> Result<Self, StoreError> {
        let invalid = |cause: String| StoreError::invalid(&run.path, cause);
        let sides = names.iter().map(|&name| Ok((name.into(), run.contender(name)?)));
        let sides = sides.collect::<Result<_, StoreError>>()?;
        let show = |((corpus, file), symbol): &(Home, String)| {
            flags(&[("function", symbol), ("file", file), ("corpus", corpus)])
        };
        let ((corpus, file), symbol) = wanted.pick(&functions(run, wanted)?, show).map_err(invalid)?;
        let module = run.module(&corpus, &file)?;
        let index = (0..module.len()).find(|&index| module.name(index) == symbol);
        let index = index.ok_or_else(|| invalid(format!("{file} no longer has `{symbol}`")))?;
        let record = run.manifest.corpora.iter().find(|record| record.name == corpus);
        let path = record.and_then(|record| Some(record.root.as_ref()?.join(&file)));
        let mut explanation = Self::new(&module, index, path.as_deref(), &run.settings()?, sides).map_err(invalid)?;
        explanation.hold_against_stored(run, [&corpus, &file, &symbol])?;
        Ok(Self { file: format!("{corpus}/{file}"), ..explanation })
    }

    /// The function's symbol.
    pub fn function(&self) -> &str {
        &self.parsed.function.name
    }

    fn new(
        module: &Module,
        index: usize,
        path: Option<&Path>,
        settings: &RunSettings,
        sides: Vec<(String, Contender)>,
    ) -> Result<Self, String> {
        let mut parsed = module.function(index).map_err(|error| error.to_string())?;
        let counts = path.map(|path| Counts::load(path, module)).transpose().map_err(|error| error.to_string())?;
        let counts = counts.flatten();
        counts.as_ref().inspect(|counts| counts.apply(index, &mut parsed.function));
        let (flow, file) = (FlowAnalysis::new(&parsed.function, settings.score.frequency), module.file_name().into());
        let mut this =
            Self { parsed, file, flow, sides: Vec::new(), problems: Vec::new(), failed: false, rejected: false };
        for (name, contender) in sides {
            if let (Contender::Ours(params), None) = (&contender, &counts)
                && params.frequency.source == FrequencySource::Measured
            {
                return Err(format!("`{name}` goes by measured frequencies, and {} has no block counts", this.file));
            }
            let function = match &contender {
                Contender::Ours(params) => llvm::adapted(module, counts.as_ref(), params, index, &this.parsed.function),
                Contender::Llvm(_) => this.parsed.function.clone(),
            };
            let product = match (&contender, path) {
                (Contender::Ours(params), _) => this.ours(&name, &function, params),
                (Contender::Llvm(variant), Some(path)) => this.theirs(variant, path, module),
                (Contender::Llvm(_), None) => return Err(format!("`{name}` runs only on corpora loaded from files")),
            };
            match product {
                Ok(product) => this.add(name, function, product, settings),
                Err(cause) => {
                    this.problems.push(format!("{name} failed: {cause}"));
                    this.failed = true;
                }
            }
        }
        Ok(this)
    }

    fn ours(&mut self, name: &str, function: &Function, params: &Params) -> Result<Product, String> {
        let Traced { allocation, trace, verdict } =
            Pipeline::new(function).trace(params).map_err(|error| error.to_string())?;
        if let Err(error) = verdict {
            self.problems.push(format!("the checker rejects {name}: {error}"));
            self.rejected = true;
        }
        Ok(Product::Ours { allocation, trace })
    }

    fn theirs(&self, variant: &LlvmVariant, path: &Path, module: &Module) -> Result<Product, String> {
        let allocate = || variant.allocate(&MirFile::new(path, module.clone())?, &Cache::shared()?);
        let output = allocate().map_err(|error: llvm::Error| error.to_string())?;
        let allocated = output.function(self.function())?;
        if allocated.function.cfg.block_count() != self.parsed.function.cfg.block_count() {
            return Err("LLVM changed the blocks".into());
        }
        let document = output.position(self.function()).map_or("", |index| output.module().document(index));
        Ok(Product::Llvm(LlvmCode::new(&self.parsed, allocated, document)))
    }

    fn add(&mut self, name: String, function: Function, product: Product, settings: &RunSettings) {
        let frequencies = &self.flow.frequencies;
        let (code, edges) = (product.code(), product.split_edges());
        let cost = settings.pipeline(&function).score_code(code, edges).cost;
        let mut block_costs = cost::by_block(&function, code, edges, frequencies, &settings.cost);
        for (&edge, cost) in edges.iter().zip(block_costs.split_off(function.cfg.block_count())) {
            block_costs[function.cfg.edge(edge).from.index()] += cost;
        }
        self.sides.push(ExplainedSide { name, function, product, cost, block_costs });
    }

    /// Says so where a side is not what the run stored, as after a change to the allocator.
    fn hold_against_stored(&mut self, run: &Run, key: [&str; 3]) -> Result<(), StoreError> {
        if run.manifest.cost_definition != cost::DEFINITION {
            self.problems.push(format!(
                "the run was scored by definition {} of the cost, and this allocates and scores afresh, by definition {}",
                run.manifest.cost_definition,
                cost::DEFINITION
            ));
            return Ok(());
        }
        let mut rows = run.rows(Table::Functions)?;
        let columns = [rows.column("corpus")?, rows.column("file")?, rows.column("function")?];
        let (variant, status, cost) = (rows.column("variant")?, rows.column("status")?, rows.column("cost")?);
        while let Some(row) = rows.next_row()? {
            let is_this =
                |side: &&ExplainedSide| side.name == row.text(variant) && columns.map(|it| row.text(it)) == key;
            let Some(side) = self.sides.iter().find(is_this) else { continue };
            let now = side.cost.total;
            if row.number(cost)?.is_none_or(|stored| (stored - now).abs() > TOLERANCE.max(now * 1e-6)) {
                let stored = row.text(if row.text(status) == OK { cost } else { status });
                self.problems
                    .push(format!("{} now costs {now:.3}, which is not what the run stored ({stored})", side.name));
            }
        }
        Ok(())
    }
}

/// `--name value` for each pair, quoted for a POSIX shell.
pub(crate) fn flags(pairs: &[(&str, &str)]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let flag = |(name, value): &(&str, &str)| format!("--{name} {}", quoter.quote(value).expect("only NUL is refused"));
    pairs.iter().map(flag).collect::<Vec<_>>().join(" ")
}

/// A corpus and a file of it.
type Home = (String, String);

/// The run's functions in the wanted file and corpus. Once the wanted name is seen, only its namesakes are kept.
fn functions(run: &Run, wanted: &Wanted) -> Result<Vec<(Home, String)>, StoreError> {
    let mut rows = run.rows(Table::Functions)?;
    let columns = [rows.column("corpus")?, rows.column("file")?, rows.column("function")?];
    let (mut found, mut seen) = (Vec::<(Home, String)>::new(), false);
    while let Some(row) = rows.next_row()? {
        let [corpus, file, symbol] = columns.map(|column| row.text(column));
        let is_there = wanted.corpus.is_none_or(|it| it == corpus) && wanted.file.is_none_or(|it| it == file);
        let is_named = is_there && wanted.function == Some(symbol);
        let is_new = found.last().is_none_or(|(home, last)| last != symbol || home.1 != file || home.0 != corpus);
        if is_new && (is_named || is_there && !seen && !symbol.is_empty()) {
            found.push(((corpus.into(), file.into()), symbol.into()));
        }
        seen |= is_named;
    }
    found.sort();
    found.dedup();
    Ok(found)
}
