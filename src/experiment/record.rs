//! Describes an experiment for its manifest, and gives it an id.

use std::hash::Hasher;
use std::path::Path;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use super::corpus::CorpusSource;
use super::results::{CorpusRecord, FileRecord, Manifest, Settings, VariantRecord};
use super::session::Session;
use super::snapshot::{CorpusSnapshot, file_hash, read_blocks};
use super::tables::TableLayout;
use super::{Corpus, RunError, Variant};
use crate::llvm::Advice;
use crate::parameter::Parameters;

/// The manifest of the whole run, before any row is counted.
pub(super) fn manifest(session: &Session, layout: &TableLayout) -> Result<Manifest, RunError> {
    let experiment = session.experiment;
    let (settings, variants) = (&experiment.settings, &experiment.variants);
    let mut manifest = Manifest {
        format: Manifest::FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        build: BUILD.clone(),
        cost_definition: crate::cost::DEFINITION,
        name: settings.name.clone(),
        seed: settings.seed,
        baseline: if settings.baseline.is_empty() { &variants[0].group } else { &settings.baseline }.clone(),
        settings: values(settings),
        swept: layout.swept.clone(),
        corpora: experiment.corpora.iter().map(|each| corpus(each, &session.snapshot)).collect(),
        variants: variants.iter().map(variant).collect(),
        ..Manifest::default()
    };
    let policy_files = variants.iter().flat_map(|it| it.params.eviction.command.files()).map(|path| file_hash(&path));
    let fingerprints: Vec<_> = session.toolchain.fingerprints.iter().cloned().chain(policy_files).collect();
    manifest.id = id(&manifest, &fingerprints)?;
    manifest.config.clone_from(&experiment.config);
    manifest.overrides.clone_from(&experiment.overrides);
    manifest.keys.clone_from(&session.effects.keys);
    manifest.notices = [&experiment.notices[..], &session.toolchain.notices, &session.counted.notices].concat();
    for (record, corpus) in manifest.corpora.iter_mut().zip(&experiment.corpora) {
        record.root = corpus.root().map(Into::into);
    }
    Ok(manifest)
}

/// `essentials` has no comments or folders in it, so that shards on different machines agree.
fn id(essentials: &Manifest, fingerprints: &[String]) -> Result<String, RunError> {
    let mut hasher = Sha256::new();
    serde_json::to_writer(&mut hasher, &(essentials, fingerprints))
        .map_err(|error| RunError::Input(error.to_string()))?;
    Ok(format!("{:x}", hasher.finalize()))
}

pub(super) fn values(group: &impl Parameters) -> Settings {
    group.entries().into_iter().map(|entry| (entry.key, entry.value)).collect()
}

fn corpus(corpus: &Corpus, snapshot: &CorpusSnapshot) -> CorpusRecord {
    let Corpus { name, group, swept, subset, .. } = corpus;
    let (name, group, swept, subset) = (name.clone(), group.clone(), swept.clone(), subset.clone());
    let mut record = CorpusRecord { name, group, swept, subset, ..CorpusRecord::default() };
    if let CorpusSource::Generated { recipe, seed, .. } = &corpus.source {
        (record.generate, record.seed) = (Some(values(recipe)), Some(*seed));
        let machine = Path::new(&recipe.target);
        record
            .files
            .extend(machine.is_file().then(|| FileRecord { name: recipe.target.clone(), sha256: file_hash(machine) }));
    } else {
        let file = |file| FileRecord { name: corpus.file_name(file), sha256: content_hash(corpus, file, snapshot) };
        record.files = corpus.files().map(file).collect();
    }
    record
}

fn content_hash(corpus: &Corpus, file: usize, snapshot: &CorpusSnapshot) -> String {
    match &corpus.source {
        CorpusSource::Embedded(files) => format!("{:x}", Sha256::digest(files[file].1)),
        _ => corpus.file_path(file).map(|path| snapshot.hash(&path).into()).unwrap_or_default(),
    }
}

/// Tells builds apart, since a changed policy changes rows. Speed matters here, and secrecy does not.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = rustc_hash::FxHasher::default();
    let read = std::env::current_exe().and_then(|path| read_blocks(&path, |block| hasher.write(block)));
    read.map(|()| format!("{:016x}", hasher.finish())).unwrap_or_default()
});

fn variant(variant: &Variant) -> VariantRecord {
    let mut parameters = values(&variant.params);
    if let Some(llvm) = variant.llvm.as_ref().map(|llvm| &llvm.variant) {
        let advises =
            |key: &str| llvm.advice.is_some() && (Advice::KEYS.contains(&key) || key.starts_with("constants."));
        parameters.retain(|key, _| key.starts_with("registers.") || advises(key));
        parameters.insert("llvm".into(), llvm.allocator.name().into());
        parameters.insert("llc_flags".into(), llvm.flags.clone().into());
        parameters.extend(llvm.llc.as_ref().map(|llc| ("llc".into(), llc.display().to_string().into())));
    }
    VariantRecord {
        name: variant.name.clone(),
        group: variant.group.clone(),
        swept: variant.swept.clone(),
        llvm: variant.llvm.as_ref().map(|llvm| format!("{}, {}", llvm.variant.allocator.name(), llvm.identity)),
        parameters,
    }
}
