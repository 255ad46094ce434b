//! Writes a run's folder so that no interruption, and no second run, can corrupt it.
//!
//! Rows are appended to tables in `unfinished/`. A checkpoint there says how many steps and bytes
//! are safely on disk, and a resumed run cuts the tables back to it. At the end any earlier results
//! are removed, the manifest is written beside the tables, and all move up, the manifest last.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::folder::{CHECKPOINT, REPORT, UNFINISHED, has_other_charts, own_files, spare_strangers};
use super::{MANIFEST, Manifest, Run, Shard, StoreError, Table, Tally};

const LOCK: &str = ".lock";
/// The first step is saved at once, which marks the folder as this run's; later ones this often.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// A finished run whose folder stays locked while this value lives, so that a report can be added.
#[derive(Debug)]
pub struct Finished {
    /// The results.
    pub run: Run,
    _lock: File,
}

/// What a folder holds of the run that claims it.
pub(crate) enum Claim {
    /// All but the report.
    Finished(Box<Finished>),
    /// Part of it, or nothing.
    Open(Box<Writer>),
}

#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    id: String,
    shard: Option<Shard>,
    steps: usize,
    /// The length of each of [`Table::ALL`].
    lengths: [u64; Table::ALL.len()],
    /// The lines of each, with its header.
    lines: [u64; Table::ALL.len()],
    tally: Tally,
}

/// A locked folder that is being filled.
pub(crate) struct Writer {
    folder: PathBuf,
    lock: File,
    state: Checkpoint,
    tables: [Option<BufWriter<File>>; Table::ALL.len()],
    saved: Instant,
}

impl Claim {
    /// Locks `folder` for the run that `manifest` describes. Only `force` lets it replace other results.
    pub(crate) fn new(folder: &Path, manifest: &Manifest, force: bool) -> Result<Self, StoreError> {
        spare_strangers(folder)?;
        let lock = lock(folder)?;
        let staging = folder.join(UNFINISHED);
        if staging.join(MANIFEST).exists() {
            move_up(folder)?;
        }
        let is_this_run = |id: &str, shard| id == manifest.id && shard == manifest.shard;
        let checkpoint = fs::read(staging.join(CHECKPOINT)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match checkpoint.filter(|state: &Checkpoint| state.steps > 0 && state.is_intact(&staging)) {
            Some(state) if is_this_run(&state.id, state.shard) => {
                return Writer::start(folder, lock, state).map(Box::new).map(Self::Open);
            }
            Some(_) if !force => return Err(StoreError::occupied(folder, "another run that is unfinished")),
            _ => {}
        }
        match Run::open(folder) {
            _ if force => {}
            Ok(run) if is_this_run(&run.manifest.id, run.manifest.shard) => {
                // A run that has ended is done afresh, since its times are wanted as much as its rows.
                let lacks_report = manifest.shard.is_none() && !folder.join(REPORT).exists();
                if lacks_report && run.has(Table::Functions) && run.has(Table::Timings) {
                    return Ok(Self::Finished(Box::new(Finished { run, _lock: lock })));
                }
            }
            Ok(run) if run.manifest.build != manifest.build => {
                return Err(StoreError::occupied(folder, "the results of another build of overspill"));
            }
            _ if !own_files(folder).is_empty() => return Err(StoreError::occupied(folder, "other results")),
            _ if has_other_charts(folder) => return Err(StoreError::occupied(folder, "charts that no run drew")),
            _ => {}
        }
        let state = Checkpoint { id: manifest.id.clone(), shard: manifest.shard, ..Checkpoint::default() };
        Writer::start(folder, lock, state).map(Box::new).map(Self::Open)
    }
}

impl Checkpoint {
    fn is_intact(&self, staging: &Path) -> bool {
        let on_disk = |table: Table| fs::metadata(staging.join(table.file_name())).map_or(0, |file| file.len());
        Table::ALL.into_iter().all(|table| on_disk(table) >= self.lengths[table as usize])
    }
}

impl Writer {
    fn start(folder: &Path, lock: File, state: Checkpoint) -> Result<Self, StoreError> {
        let mut writer = Self { folder: folder.into(), lock, state, tables: Default::default(), saved: Instant::now() };
        let staging = folder.join(UNFINISHED);
        fs::create_dir_all(&staging).map_err(StoreError::io(&staging))?;
        if writer.steps_done() == 0 {
            remove(&staging.join(CHECKPOINT))?;
        }
        for table in Table::ALL {
            match writer.state.lengths[table as usize] {
                0 => remove(&writer.path(table))?,
                _ => writer.append(table, &[])?,
            }
        }
        Ok(writer)
    }

    /// Forgets the steps that an earlier process ended.
    pub(super) fn restart(self) -> Result<Self, StoreError> {
        let Self { folder, lock, state: Checkpoint { id, shard, .. }, .. } = self;
        Self::start(&folder, lock, Checkpoint { id, shard, ..Checkpoint::default() })
    }

    /// How many steps have ended, in this process and before it.
    pub(crate) fn steps_done(&self) -> usize {
        self.state.steps
    }

    /// The rows of the steps that have ended.
    pub(crate) fn tally(&self) -> &Tally {
        &self.state.tally
    }

    /// Removes what was written, and leaves any earlier results.
    pub(crate) fn abandon(self) -> Result<(), StoreError> {
        let writer = self.restart()?;
        let _ = fs::remove_dir(writer.folder.join(UNFINISHED));
        Ok(())
    }

    fn path(&self, table: Table) -> PathBuf {
        self.folder.join(UNFINISHED).join(table.file_name())
    }

    /// Adds CSV text to `table`, which the first call creates.
    pub(crate) fn append(&mut self, table: Table, text: &[u8]) -> Result<(), StoreError> {
        self.try_append(table, text).map_err(|cause| StoreError::Io { path: self.path(table), cause })
    }

    fn try_append(&mut self, table: Table, text: &[u8]) -> std::io::Result<()> {
        let file = match self.tables[table as usize].take() {
            Some(file) => file,
            None => {
                let file = OpenOptions::new().create(true).append(true).open(self.path(table))?;
                file.set_len(self.state.lengths[table as usize])?;
                BufWriter::with_capacity(1 << 16, file)
            }
        };
        self.state.lengths[table as usize] += text.len() as u64;
        self.state.lines[table as usize] += count_rows(text);
        self.tables[table as usize].insert(file).write_all(text)
    }

    /// Ends a step, whose rows `tally` counts. A resumed run starts after some step that ended.
    pub(crate) fn end_step(&mut self, tally: &Tally) -> Result<(), StoreError> {
        self.state.steps += 1;
        self.state.tally += tally;
        if self.state.steps == 1 || self.saved.elapsed() >= CHECKPOINT_INTERVAL { self.save() } else { Ok(()) }
    }

    fn save(&mut self) -> Result<(), StoreError> {
        for table in Table::ALL {
            let path = self.path(table);
            if let Some(file) = &mut self.tables[table as usize] {
                file.flush().and_then(|()| file.get_ref().sync_data()).map_err(StoreError::io(&path))?;
            }
        }
        write_json(&self.folder.join(UNFINISHED).join(CHECKPOINT), &self.state)?;
        self.saved = Instant::now();
        Ok(())
    }

    /// Puts the tables and `manifest`, with the steps' tally, in place of any earlier results.
    pub(crate) fn finish(mut self, mut manifest: Manifest) -> Result<Finished, StoreError> {
        self.save()?;
        manifest.tally = self.state.tally;
        let written = Table::ALL.into_iter().zip(self.state.lines).filter(|&(_, lines)| lines > 0);
        manifest.table_rows = written.map(|(table, lines)| (table.file_name().into(), lines - 1)).collect();
        if manifest.shard.is_none() {
            manifest.notices.extend(manifest.idle_keys());
        }
        own_files(&self.folder).iter().try_for_each(|path| remove(path))?;
        write_json(&self.folder.join(UNFINISHED).join(MANIFEST), &manifest)?;
        move_up(&self.folder)?;
        Ok(Finished { run: Run { path: self.folder, manifest }, _lock: self.lock })
    }
}

/// The whole rows of CSV in `text`. A line break between quotes is part of a cell.
fn count_rows(text: &[u8]) -> u64 {
    let (mut rows, mut is_quoted) = (0, false);
    for at in memchr::memchr2_iter(b'"', b'\n', text) {
        is_quoted ^= text[at] == b'"';
        rows += u64::from(text[at] == b'\n' && !is_quoted);
    }
    rows
}

/// The system drops the lock when the process ends, however it ends.
pub(crate) fn lock(folder: &Path) -> Result<File, StoreError> {
    if folder.is_file() {
        return Err(StoreError::invalid(folder, "results need a folder, and this is a file"));
    }
    fs::create_dir_all(folder).map_err(StoreError::io(folder))?;
    let path = folder.join(LOCK);
    let file = OpenOptions::new().create(true).append(true).open(&path).map_err(StoreError::io(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(StoreError::invalid(folder, "the folder is locked: another run is writing to it"))
        }
        Err(TryLockError::Error(cause)) => Err(StoreError::Io { path, cause }),
    }
}

/// Moves finished results out of `unfinished/`. It can be repeated after an interruption.
fn move_up(folder: &Path) -> Result<(), StoreError> {
    let staging = folder.join(UNFINISHED);
    remove(&staging.join(CHECKPOINT))?;
    for name in Table::ALL.map(Table::file_name).into_iter().chain([MANIFEST]) {
        if staging.join(name).exists() {
            fs::rename(staging.join(name), folder.join(name)).map_err(StoreError::io(&folder.join(name)))?;
        }
    }
    // It stays if someone has put files of their own in it.
    let _ = fs::remove_dir(staging);
    Ok(())
}

fn remove(path: &Path) -> Result<(), StoreError> {
    fs::remove_file(path).or_else(|cause| match cause.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => Err(StoreError::Io { path: path.into(), cause }),
    })
}

/// Replaces the file at `path` whole, or not at all.
pub(super) fn write_json(path: &Path, content: &impl Serialize) -> Result<(), StoreError> {
    let text = serde_json::to_string_pretty(content).map_err(|error| StoreError::invalid(path, error))? + "\n";
    crate::files::replace_durably(path, text.as_bytes()).map_err(StoreError::io(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(id: &str) -> Manifest {
        Manifest { format: Manifest::FORMAT, id: id.into(), ..Manifest::default() }
    }

    fn open(folder: &Path, id: &str, force: bool) -> Writer {
        match Claim::new(folder, &manifest(id), force).unwrap() {
            Claim::Open(writer) => *writer,
            Claim::Finished(_) => panic!("the run should not be finished"),
        }
    }

    fn refusal(folder: &Path, id: &str) -> String {
        Claim::new(folder, &manifest(id), false).err().expect("a refusal").to_string()
    }

    fn step(writer: &mut Writer, text: &str) {
        writer.append(Table::Functions, text.as_bytes()).unwrap();
        writer.append(Table::Timings, text.as_bytes()).unwrap();
        writer.end_step(&Tally { rows: 1, ..Tally::default() }).unwrap();
    }

    fn functions(folder: &Path) -> String {
        fs::read_to_string(folder.join("functions.csv")).unwrap()
    }

    #[test]
    fn a_resumed_run_drops_what_followed_the_checkpoint() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = open(folder.path(), "a", false);
        step(&mut writer, "one\n");
        writer.save().unwrap();
        writer.append(Table::Functions, b"tw").unwrap();
        writer.append(Table::Objects, b"stray").unwrap();
        drop(writer);
        assert!(refusal(folder.path(), "b").contains("unfinished"));

        let mut writer = open(folder.path(), "a", false);
        assert_eq!(writer.steps_done(), 1);
        step(&mut writer, "two\n");
        let run = writer.finish(manifest("a")).unwrap().run;
        assert_eq!((functions(folder.path()).as_str(), run.manifest.tally.rows), ("one\ntwo\n", 2));
        assert!(!run.has(Table::Objects) && !folder.path().join(UNFINISHED).exists());
    }

    #[test]
    fn tables_shorter_than_their_checkpoint_start_again() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = open(folder.path(), "a", false);
        step(&mut writer, "one\n");
        writer.save().unwrap();
        fs::write(writer.path(Table::Functions), "o").unwrap();
        drop(writer);
        assert_eq!(open(folder.path(), "a", false).steps_done(), 0);
    }

    #[test]
    fn an_interrupted_move_is_completed() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = open(folder.path(), "a", false);
        step(&mut writer, "one\n");
        drop(writer.finish(manifest("a")).unwrap());
        fs::create_dir(folder.path().join(UNFINISHED)).unwrap();
        for name in ["timings.csv", MANIFEST] {
            fs::rename(folder.path().join(name), folder.path().join(UNFINISHED).join(name)).unwrap();
        }
        assert!(matches!(Claim::new(folder.path(), &manifest("a"), false), Ok(Claim::Finished(_))));
    }

    #[test]
    fn forced_results_replace_the_old_only_when_complete_and_spare_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = open(folder.path(), "a", false);
        step(&mut writer, "old\n");
        assert!(refusal(folder.path(), "a").contains("locked"));
        drop(writer.finish(manifest("a")).unwrap());
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        fs::write(folder.path().join("summary.csv"), "stale").unwrap();
        assert!(refusal(folder.path(), "b").contains("--force"));

        let mut writer = open(folder.path(), "b", true);
        step(&mut writer, "new\n");
        assert_eq!(functions(folder.path()), "old\n");
        writer.finish(manifest("b")).unwrap();
        assert_eq!(functions(folder.path()), "new\n");
        assert!(folder.path().join("notes.txt").exists() && !folder.path().join("summary.csv").exists());
    }
}
