//! How a program is linked and run: the content of its `program.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use super::{Error, files};

pub(super) const WORKLOAD_FILE: &str = "program.toml";

/// How a program is linked and run: the content of its `program.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    /// Arguments for clang after the objects. Paths are relative to the program's folder.
    pub link: Vec<String>,
    /// The program's arguments. It runs in a copy of its folder.
    pub run: Vec<String>,
    /// A file in the folder to give it as standard input.
    pub stdin: Option<PathBuf>,
    /// Every file and folder that it reads outside its own. Results are kept between runs only if this is given.
    pub inputs: Option<Vec<PathBuf>>,
    /// How long a run may take.
    pub timeout_seconds: u64,
}

impl Default for Workload {
    fn default() -> Self {
        Self { link: Vec::new(), run: Vec::new(), stdin: None, inputs: None, timeout_seconds: 600 }
    }
}

impl Workload {
    /// The workload of the program in `folder`, if that is one.
    pub fn load(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(WORKLOAD_FILE);
        let read = || toml::from_str(&files::read_input(&path)?).map_err(|cause| Error::in_file(&path, cause));
        path.is_file().then(read).transpose()
    }

    /// Makes the MIR files in `folder` a program. In an existing file, only the values that differ are rewritten.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(WORKLOAD_FILE);
        let old = if path.is_file() { files::read_input(&path)? } else { String::new() };
        files::write(&path, &[self.written_over(&old).map_err(|cause| Error::in_file(&path, cause))?])
    }

    fn written_over(&self, old: &str) -> Result<String, Box<dyn std::error::Error>> {
        let mut wanted = toml::Table::try_from(self)?;
        let mut present = Vec::from_iter(toml::from_str::<BTreeMap<Spanned<String>, Spanned<Value>>>(old)?);
        present.sort_by_key(|(key, _)| std::cmp::Reverse(key.span().start));
        let mut text = old.to_owned();
        for (key, value) in present {
            match wanted.remove(key.get_ref()) {
                Some(new) if new == *value.get_ref() => {}
                Some(new) => text.replace_range(value.span(), &new.to_string()),
                None => text.replace_range(key.span().start..value.span().end, ""),
            }
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(text + &toml::to_string(&wanted)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_keeps_the_other_keys_and_the_comments() {
        let old = "# mine\nlink = [ '-lm' ] # for pow\nrun = [\n  'old',\n]\nstdin = 'in.txt'\ntimeout_seconds = 5";
        let workload = Workload { run: vec!["new".into()], inputs: Some(vec![]), ..toml::from_str(old).unwrap() };
        let expected = old.replace("[\n  'old',\n]", "[\"new\"]") + "\ninputs = []\n";
        assert_eq!(workload.written_over(old).unwrap(), expected);
    }
}
