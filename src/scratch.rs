//! Temporary folders that are removed when they are dropped, and also when the process is interrupted.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) const PREFIX: &str = ".ddg-";
static FOLDERS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn folders() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every such folder, and then calls `end`, which should end the process.
pub fn remove_all_and(end: impl FnOnce()) {
    let folders = folders();
    for folder in folders.iter() {
        // Under a new name, the folder gets no more files from the threads that are still at work.
        let doomed = folder.with_extension("removed");
        let _ = fs::remove_dir_all(if fs::rename(folder, &doomed).is_ok() { &doomed } else { folder });
    }
    end();
}

/// Runs `work` before or after [`remove_all_and`], never beside it.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _folders = folders();
    work()
}

/// Removes the folders that a killed process left in `parent`. That of a living process is locked.
pub(crate) fn remove_abandoned(parent: &Path, prefix: &str) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for path in
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path())
    {
        if lock(&path).is_some() {
            let _ = fs::remove_dir_all(path);
        }
    }
}

/// `None` also where the file system has no locks.
fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

pub(crate) struct ScratchFolder {
    path: PathBuf,
    _lock: Option<File>,
}

impl ScratchFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        Self::with_prefix(parent, PREFIX)
    }

    pub fn with_prefix(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut folders = folders();
        let path = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?.keep();
        folders.insert(path.clone());
        Ok(Self { _lock: lock(&path), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
        folders().remove(&self.path);
    }
}
