//! Reads a build's own compiler command: which compiler it starts, its sources, and the flags that shape code.

use std::path::{Path, PathBuf};

use super::{Error, Source, files};

/// Compilers that build for the host unless their name or a flag says otherwise.
const COMPILERS: [&str; 15] = [
    "cc", "c++", "gcc", "g++", "clang", "clang++", "c89", "c99", "icc", "icpc", "icx", "icpx", "mpicc", "mpicxx",
    "mpic++",
];

/// Programs that only start the compiler named after them.
const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];

/// What may stand before a compiler's name without naming a machine, as in `musl-gcc`.
const HOST_PREFIXES: [&str; 5] = ["musl", "llvm", "afl", "hfuzz", "colorgcc"];

/// Flags that ask for output. They would write into the build's own folders.
const OUTPUT_FLAGS: &str = "-c -S -E -M -MM -MD -MMD -MP -MG -- --write-dependencies --write-user-dependencies";
const OUTPUT_PREFIXES: &str = "-save-temps --save-temps -save-stats --save-stats -Wp,-M -ftime-trace -gsplit-dwarf \
    -fsave-optimization-record -foptimization-record- -fproc-stat-report -fstack-usage -fmodule-output -ftest-coverage \
    -fdeps- -fthin-link-bitcode -fdump- -fcallgraph-info --output=";

/// The same with a value, which is the next word or the rest of this one.
const OUTPUT_OPTIONS: &str = "-o --output -MF -MT -MQ -MJ --serialize-diagnostics -serialize-diagnostics -dumpdir \
    -dependency-file -dependency-dot -header-include-file -gen-cdb-fragment-path";

/// Options whose value, the next word, is neither a flag for the driver nor a source.
const OPTIONS_WITH_VALUE: &str = "-mllvm -Xclang -Xpreprocessor -Xassembler -Xlinker -include -imacros -D -U -I -x";

/// Response files that name one another more deeply than this are taken to form a cycle.
const DEEPEST_RESPONSE_FILE: usize = 16;

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Source {
    /// The C and C++ files that a compiler command compiles in `directory`, each with the command's flags.
    ///
    /// `words` starts with the compiler, or with a launcher such as ccache.
    pub fn from_command(directory: &Path, words: &[String]) -> Result<Vec<Self>, Error> {
        let is_source = |word: &str| Self::has_clang_extension(Path::new(word));
        let (clang_flags, files) = split_command(directory, words, &is_source)?;
        let source =
            |file| Self { file, directory: directory.into(), clang_flags: clang_flags.clone(), ..Self::default() };
        Ok(files.into_iter().map(source).collect())
    }
}

/// A command's flags for clang, and the words that `is_source` accepts.
pub(super) fn split_command(
    directory: &Path,
    words: &[String],
    is_source: &dyn Fn(&str) -> bool,
) -> Result<(Vec<String>, Vec<PathBuf>), Error> {
    let before_source = || words.iter().take_while(|word| !is_source(word) && *word != "-c");
    let is_launcher = |word: &String| LAUNCHERS.contains(&program_name(word)) || word.contains('=');
    let is_compiler = |word: &String| !word.starts_with('-') && !is_launcher(word) && family(word).is_some();
    let compiler = before_source().position(is_compiler).or_else(|| words.iter().position(|word| !is_launcher(word)));
    let compiler = compiler.ok_or_else(|| Error::Input("the command names no compiler".into()))?;

    let (mut flags, mut sources) = (implied_by(&words[compiler]), Vec::new());
    let mut words = without_outputs(directory, &words[compiler + 1..])?.into_iter();
    while let Some(word) = words.next() {
        if lists(OPTIONS_WITH_VALUE, &word) {
            flags.extend([word].into_iter().chain(words.next()));
        } else if !word.starts_with('-') && is_source(&word) {
            sources.push(word.into());
        } else if !word.starts_with("-Werror") {
            // Another compiler's warnings should not stop the import.
            flags.push(word);
        }
    }
    Ok((flags, sources))
}

/// `flags` with the content of each response file in its place, and without any that would write a file.
pub(super) fn without_outputs(directory: &Path, flags: &[String]) -> Result<Vec<String>, Error> {
    let (mut words, mut kept) = (expanded(directory, flags)?.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let value = if lists(OPTIONS_WITH_VALUE, &word) { words.next() } else { None };
        // These hand their value to the compiler proper, which writes files too.
        let passes_on = matches!(&*word, "-Xclang" | "-Xpreprocessor");
        let flag = value.as_deref().filter(|_| passes_on).unwrap_or(&word);
        let joined = ["-MF", "-MT", "-MQ", "-MJ"].iter().any(|option| flag.starts_with(option))
            || flag.starts_with("-o") && !flag.starts_with("-obj") && !passes_on;
        if lists(OUTPUT_OPTIONS, flag) || passes_on && matches!(flag, "-MD" | "-MMD") {
            words.nth(usize::from(passes_on));
        } else if !joined && !lists(OUTPUT_FLAGS, flag) && !OUTPUT_PREFIXES.split(' ').any(|it| flag.starts_with(it)) {
            kept.extend([word].into_iter().chain(value));
        }
    }
    Ok(kept)
}

/// `words` with the content of each response file in its place.
pub(super) fn expanded(directory: &Path, words: &[String]) -> Result<Vec<String>, Error> {
    let mut expanded = Vec::new();
    expand(directory, words, 0, &mut expanded).map(|()| expanded)
}

fn expand(directory: &Path, words: &[String], depth: usize, expanded: &mut Vec<String>) -> Result<(), Error> {
    for word in words {
        let Some(path) = word.strip_prefix('@').map(|name| directory.join(name)) else {
            expanded.push(word.clone());
            continue;
        };
        if depth == DEEPEST_RESPONSE_FILE {
            return Err(Error::in_file(&path, "the response file includes itself"));
        }
        let inner = shlex::split(&files::read_input(&path)?.replace('\r', ""));
        expand(directory, &inner.ok_or_else(|| Error::in_file(&path, "a quote is not closed"))?, depth + 1, expanded)?;
    }
    Ok(())
}

/// A program's name without its folder and version: `riscv64-linux-gnu-g++` for `/bin/riscv64-linux-gnu-g++-12`.
fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe");
    let versioned = name.rsplit_once('-').filter(|(_, version)| version.starts_with(|c: char| c.is_ascii_digit()));
    versioned.map_or(name, |(plain, _)| plain)
}

/// What stands before the name of a known compiler; empty if nothing does.
fn family(word: &str) -> Option<&str> {
    let name = program_name(word);
    let (prefix, last) = name.rsplit_once('-').unwrap_or(("", name));
    COMPILERS.contains(&last).then_some(prefix)
}

/// The target and language that a compiler's name stands for.
///
/// An unknown name is given as the target too. clang then refuses it, unless a later `--target` says better.
fn implied_by(compiler: &str) -> Vec<String> {
    let name = program_name(compiler);
    let target = Some(family(compiler).unwrap_or(name)).filter(|it| !it.is_empty() && !HOST_PREFIXES.contains(it));
    let language = (name.ends_with("++") || name.ends_with("cxx")).then(|| "--driver-mode=g++".into());
    target.map(|triple| format!("--target={triple}")).into_iter().chain(language).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(directory: &Path, command: &str) -> String {
        let sources = Source::from_command(directory, &shlex::split(command).unwrap()).unwrap();
        assert_eq!(sources.iter().map(|source| source.file.to_str().unwrap()).collect::<Vec<_>>(), ["a.c"]);
        sources[0].clang_flags.join(" ")
    }

    #[test]
    fn a_compilers_name_gives_its_target_whatever_launches_it() {
        for (command, expected) in [
            ("ccache /opt/a-b-c-g++-12", "--target=a-b-c --driver-mode=g++"),
            ("env CCACHE_DIR=/x/cc distcc /usr/bin/avr-gcc", "--target=avr"),
            ("/usr/bin/cmake -E env nice -n 5 clang-22", ""),
            ("overspill cc", ""),
            ("python3 wrap.py musl-gcc", ""),
            ("ccache sdcc", "--target=sdcc"),
        ] {
            assert_eq!(flags(Path::new(""), &format!("{command} -c a.c")), expected, "{command}");
        }
    }

    #[test]
    fn flags_that_write_files_are_dropped_inside_response_files_too() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("outer"), "\u{feff}-DA=1 -MD\r\n-MF a.d @inner\r\n").unwrap();
        std::fs::write(folder.path().join("inner"), "-save-temps=obj -oa.o -include b.c a.c").unwrap();
        let command = "cc @outer -Werror -mllvm -opt-x -Xclang -dependency-file -Xclang a.d -Wp,-MMD,a.d -c -Os";
        assert_eq!(flags(folder.path(), command), "-DA=1 -include b.c -mllvm -opt-x -Os");

        std::fs::write(folder.path().join("inner"), "@outer").unwrap();
        let error = without_outputs(folder.path(), &["@outer".into()]).unwrap_err();
        assert!(error.to_string().contains("includes itself"));
    }
}
