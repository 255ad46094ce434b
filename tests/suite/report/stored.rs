//! Stored runs with chosen numbers.

use std::collections::HashMap;
use std::path::Path;

use overspill::experiment::results::{Manifest, VariantRecord};

/// Writes a run whose first variant is its baseline. A name such as `a[k=1]` is a point of a sweep.
pub fn write(folder: &Path, variants: &[&str], tables: &[(&str, &str)]) {
    let record = |name: &&str| {
        let (group, point) = name.trim_end_matches(']').split_once("[k=").unzip();
        let swept = point.map(|value| ("k".into(), value.parse::<f64>().unwrap().into())).into_iter().collect();
        VariantRecord { name: name.to_string(), group: group.unwrap_or(name).into(), swept, ..Default::default() }
    };
    let manifest = Manifest {
        format: Manifest::FORMAT,
        name: "test".into(),
        baseline: variants[0].into(),
        swept: variants.iter().any(|name| name.contains("[k=")).then(|| "k".into()).into_iter().collect(),
        variants: variants.iter().map(record).collect(),
        ..Manifest::default()
    };
    std::fs::create_dir_all(folder).unwrap();
    manifest.write(&folder.join("manifest.json")).unwrap();
    tables.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
}

/// A table of `count` functions, in files of ten, with the costs that `cost(function, variant)` gives.
pub fn functions(count: usize, variants: &[&str], cost: impl Fn(usize, usize) -> f64) -> String {
    let mut table = "corpus,file,function,target,variant,status,cost,cost_reloads,reloads,estimated_bytes\n".to_owned();
    for function in 0..count {
        for (position, variant) in variants.iter().enumerate() {
            let (corpus, file, cost) = (function * 2 / count, function / 10, cost(function, position));
            table += &format!("c{corpus},f{file}.mir,fn{function},t,{variant},ok,{cost},{cost},1,{}\n", 99 - position);
        }
    }
    table
}

/// A row of a summary, by column.
pub struct Row(HashMap<String, String>);

impl Row {
    /// The row of the CSV `text` for a metric, a corpus (empty for all) and a variant.
    pub fn find(text: &str, key: [&str; 3]) -> Self {
        let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize().map(|row| Self(row.unwrap()));
        rows.into_iter().find(|row| row.texts(["metric", "corpus", "variant"]) == key).expect("no such row")
    }

    pub fn texts<const N: usize>(&self, columns: [&str; N]) -> [&str; N] {
        columns.map(|column| self.0[column].as_str())
    }

    #[track_caller]
    pub fn assert_near(&self, column: &str, expected: f64) {
        let found: f64 = self.0[column].parse().unwrap();
        assert!((found / expected - 1.0).abs() < 1e-9, "{column} is {found}, not {expected}");
    }
}
