//! What was read and what was left out: told to the user, and kept in `summary.json`.

use std::path::PathBuf;

use scddg::input::{About, Dataset, Dropped, sample_name};
use scddg::output::selection::Origin;
use scddg::wording::{counted, listed};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::console::Console;
use super::options::{DataOptions, DesignOptions};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Provenance {
    /// The options that chose and divided the genes and cells.
    pub parameters: Map<String, Value>,
    pub inputs: Vec<About>,
    /// Of all inputs, where that is not their sum: tallies may come from copies of one file.
    #[serde(skip)]
    pub barcodes: Option<usize>,
    pub dropped: Dropped,
    pub notes: Vec<String>,
    /// Every file that was read, so that none is overwritten.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

impl Provenance {
    pub fn parameters(data: &DataOptions, design: &DesignOptions) -> Map<String, Value> {
        let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let parameters = json!({
            "group_by": design.group_by, "batch_by": design.batch_by, "cell_metadata": shown(&data.cell_metadata),
            "where": data.conditions, "cells": shown(&data.cells), "min_umis": data.min_umis, "all_barcodes": data.all_barcodes,
            "exclude": data.exclude, "include": data.include, "feature_type": data.feature_type, "genome": data.genome,
            "shared_genes": data.shared_genes, "layer": data.layer, "round": data.round, "skip": data.skip,
        });
        parameters.as_object().cloned().unwrap_or_default()
    }

    pub fn of(dataset: &Dataset, data: &DataOptions, design: &DesignOptions) -> Self {
        let inputs: Vec<About> = dataset.members.iter().map(|member| member.about.clone()).collect();
        let of_input = |about: &About, note: &String| {
            if inputs.len() > 1 { format!("{}: {note}", about.path.display()) } else { note.clone() }
        };
        let notes = inputs
            .iter()
            .flat_map(|about| about.notes.iter().map(move |note| of_input(about, note)))
            .chain(dataset.notes.clone());
        Self {
            parameters: Self::parameters(data, design),
            notes: notes.collect(),
            inputs,
            barcodes: None,
            dropped: dataset.dropped.clone(),
            files: dataset.files(),
        }
    }

    /// What was read, in a few words.
    pub fn read(&self) -> String {
        let barcodes = self.barcodes.unwrap_or_else(|| self.inputs.iter().map(|about| about.barcodes).sum());
        let barcodes = counted(barcodes, "barcode");
        match &self.inputs[..] {
            [about] => {
                let matrix = about.matrix.as_ref().map(|matrix| format!(", matrix {matrix}")).unwrap_or_default();
                format!(
                    "{} ({}{matrix}): {}, {barcodes}",
                    about.path.display(),
                    about.format,
                    counted(about.features, "feature")
                )
            }
            inputs => format!("{} inputs, pooled: {barcodes}", inputs.len()),
        }
    }

    /// What was left out, in a few words, if anything was.
    pub fn left_out(&self) -> Option<String> {
        let dropped = &self.dropped;
        let features = dropped.features.iter().map(|(kind, &features)| (features, format!("{kind} feature"), ""));
        let others = [
            (dropped.genes_not_shared, "gene", " that some input lacks"),
            (dropped.genes_excluded, "gene", " by --exclude or --include"),
            (dropped.cells_not_listed, "cell", " not listed by --cells"),
            (dropped.cells_by_where, "cell", " by --where"),
            (dropped.cells_under_min_umis, "cell", " under --min-umis"),
        ];
        let all = features.chain(others.map(|(number, noun, why)| (number, noun.to_owned(), why)));
        let parts: Vec<String> =
            all.filter(|part| part.0 > 0).map(|(number, noun, why)| counted(number, &noun) + why).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// The same, for a report.
    pub fn origin(&self) -> Origin {
        let name = listed(self.inputs.iter().map(|about| sample_name(&about.path)), 4);
        let notes = self.notes.iter().map(|note| ("Note", note.clone()));
        let facts =
            [("Read", self.read())].into_iter().chain(self.left_out().map(|what| ("Left out", what))).chain(notes);
        Origin {
            name,
            facts: facts.map(|(name, value)| (name.to_owned(), value)).collect(),
            parameters: self.parameters.clone(),
        }
    }

    pub fn tell(&self, console: &Console) {
        console.say(format_args!("Read {}.", self.read()));
        self.notes.iter().for_each(|note| console.say(note));
        if let Some(left_out) = self.left_out() {
            console.say(format_args!("Left out {left_out}."));
        }
    }

    /// The contents of `summary.json`. `results` is an object; its `parameters` and `notes` are joined with these.
    pub fn summary(&self, command: &str, results: Value) -> Value {
        let mut summary = json!({ "version": env!("CARGO_PKG_VERSION"), "command": command });
        for (key, value) in [results, json!(self)].into_iter().filter_map(|part| part.as_object().cloned()).flatten() {
            match (&mut summary[key], value) {
                (Value::Object(known), Value::Object(more)) => known.extend(more),
                (Value::Array(known), Value::Array(more)) => known.extend(more),
                (slot, value) => *slot = value,
            }
        }
        summary
    }
}
