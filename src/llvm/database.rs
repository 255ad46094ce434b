//! Reads a compile_commands.json.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Error, Source, files};

/// Programs that only start the compiler named after them.
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];

/// Flags that ask for output, alone and with a value. They would overwrite the build's own files.
const OUTPUT_FLAGS: [&str; 9] = ["-c", "-S", "-M", "-MM", "-MD", "-MMD", "-MP", "-save-temps", "--"];
const OUTPUT_OPTIONS: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The files that a compilation database lists: those that can be imported, then the rest.
pub fn read_database(path: &Path) -> Result<(Vec<Source>, Vec<Source>), Error> {
    let entries: Vec<Entry> = serde_json::from_str(&files::read_input(path)?).map_err(|e| Error::in_file(path, e))?;
    let folder = path.parent().unwrap_or(path);
    let sources = entries.into_iter().enumerate().map(|(index, entry)| {
        let unusable = || Error::in_file(path, format_args!("entry {} has no usable command or arguments", index + 1));
        entry.into_source(folder).ok_or_else(unusable)
    });
    Ok(sources.collect::<Result<Vec<_>, _>>()?.into_iter().partition(Source::is_supported))
}

impl Entry {
    fn into_source(self, database_folder: &Path) -> Option<Source> {
        let directory = database_folder.join(&self.directory);
        let words = self.arguments.or_else(|| shlex::split(&self.command?))?;
        let mut words = words.into_iter().skip_while(|word| LAUNCHERS.contains(&program_name(word)));
        let mut clang_flags = implied_by(program_name(&words.next()?));
        let resolve = |file: &Path| directory.join(file).canonicalize().unwrap_or_else(|_| directory.join(file));
        let file = resolve(&self.file);
        while let Some(word) = words.next() {
            if OUTPUT_OPTIONS.contains(&word.as_str()) {
                words.next();
            } else if !is_dropped(&word) && (word.starts_with('-') || resolve(Path::new(&word)) != file) {
                clang_flags.push(word);
            }
        }
        Some(Source { file: self.file, directory, clang_flags, llc_flags: Vec::new() })
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_dropped(word: &str) -> bool {
    // Another compiler's warnings should not stop the import.
    let prefixes = ["-Werror", "-Wp,-MD,", "-Wp,-MMD,"];
    OUTPUT_FLAGS.contains(&word) || OUTPUT_OPTIONS.iter().chain(&prefixes).any(|prefix| word.starts_with(prefix))
}

/// The target and language that a compiler's name stands for, as in `riscv64-linux-gnu-g++-12`.
fn implied_by(compiler: &str) -> Vec<String> {
    let unversioned = compiler.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    let target = unversioned.rsplit_once('-').map(|(triple, _)| triple).filter(|triple| triple.contains('-'));
    let language = unversioned.ends_with("++").then(|| "--driver-mode=g++".into());
    target.map(|triple| format!("--target={triple}")).into_iter().chain(language).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_flags_that_shape_code() {
        let command = "ccache /opt/a-b-c-g++-12 '-DNAME=\"x y\"' -Werror -MD -MF a.d -o a.o -I inc -c ./src/a.c -Os";
        let entry =
            Entry { directory: "build".into(), file: "src/a.c".into(), arguments: None, command: Some(command.into()) };
        let source = entry.into_source(Path::new("/project")).unwrap();
        assert_eq!(source.path(), Path::new("/project/build/src/a.c"));
        assert_eq!(source.clang_flags, ["--target=a-b-c", "--driver-mode=g++", "-DNAME=\"x y\"", "-I", "inc", "-Os"]);
    }
}
