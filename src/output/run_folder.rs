//! A folder that holds the results of one run. Its `summary.json` lists them, so that the next run can replace them all.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::Staging;
use super::staging::SUMMARY;
use crate::{Error, Result, scratch};

/// Apart from that of single files, which many jobs may be writing into one folder.
const SCRATCH_PREFIX: &str = ".ddg-run-";

/// A [`Staging`] that replaces an earlier run as a whole.
pub struct RunFolder {
    staging: Staging,
    earlier: Vec<PathBuf>,
    kept: Vec<PathBuf>,
}

impl RunFolder {
    /// Refuses a folder that holds another command's results. Open it before long work, so that refusals come early.
    pub fn open(folder: &Path, command: &str, inputs: &[PathBuf]) -> Result<Self> {
        let summary: Value =
            serde_json::from_slice(&std::fs::read(folder.join(SUMMARY)).unwrap_or_default()).unwrap_or_default();
        let names = summary["outputs"].as_array().into_iter().flatten().filter_map(Value::as_str).map(PathBuf::from);
        let is_inside = |name: &PathBuf| name.components().all(|part| matches!(part, Component::Normal(_)));
        let earlier: Vec<PathBuf> = names.filter(|name| is_inside(name) && folder.join(name).is_file()).collect();
        if let Some(other) = summary["command"].as_str().filter(|&other| other != command && !earlier.is_empty()) {
            return Err(Error::file(
                folder,
                format!(
                    "it holds the results of `ddg {other}`, which would be lost. Choose another output, or remove them"
                ),
            ));
        }
        Ok(Self { staging: Staging::with_prefix(folder, inputs, SCRATCH_PREFIX)?, earlier, kept: Vec::new() })
    }

    /// Makes the earlier run's files whose names are `wanted` part of this run too.
    pub fn keep(&mut self, wanted: impl Fn(&Path) -> bool) {
        self.kept.extend(self.earlier.extract_if(.., |name| wanted(name)));
    }

    /// Adds `summary.json`, and puts the files in the place of the earlier run's.
    pub fn finish(self, mut summary: Value) -> Result<()> {
        let with_slashes = |name: &PathBuf| name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        summary["outputs"] = self.staging.written().iter().chain(&self.kept).map(with_slashes).collect();
        self.staging.write_json(SUMMARY, &summary)?;
        let folder = self.staging.folder().to_owned();
        self.staging.commit_and_remove(&self.earlier)?;
        scratch::remove_abandoned(&folder, SCRATCH_PREFIX);
        Ok(())
    }
}

impl std::ops::Deref for RunFolder {
    type Target = Staging;

    fn deref(&self) -> &Staging {
        &self.staging
    }
}
