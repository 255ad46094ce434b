//! Reads a compile_commands.json.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::command_line::split_command;
use super::{Error, Source, files};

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
        entry.into_source(folder).map_err(|cause| Error::in_file(path, format_args!("entry {}: {cause}", index + 1)))
    });
    Ok(sources.collect::<Result<Vec<_>, _>>()?.into_iter().partition(Source::is_supported))
}

impl Entry {
    fn into_source(self, database_folder: &Path) -> Result<Source, Error> {
        let directory = database_folder.join(&self.directory);
        let words = self.arguments.or_else(|| shlex::split(&self.command?));
        let words = words.ok_or_else(|| Error::Input("it has no usable command or arguments".into()))?;
        let resolve = |file: &Path| directory.join(file).canonicalize().unwrap_or_else(|_| directory.join(file));
        let file = resolve(&self.file);
        // A command that compiles several files has an entry for each.
        let is_source = |word: &str| Source::has_clang_extension(word.as_ref()) || resolve(word.as_ref()) == file;
        let (clang_flags, _) = split_command(&directory, &words, &is_source)?;
        Ok(Source { file: self.file, directory, clang_flags, ..Source::default() })
    }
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
