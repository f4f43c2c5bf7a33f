//! Temporary folders that are removed when they are dropped, and also when the process is interrupted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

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

pub(crate) struct ScratchFolder {
    path: PathBuf,
}

impl ScratchFolder {
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut folders = folders();
        let path = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?.keep();
        folders.insert(path.clone());
        Ok(Self { path })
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
