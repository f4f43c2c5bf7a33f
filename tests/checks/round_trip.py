"""Opens what `ddg subset` writes with the real scanpy.

usage: round_trip.py DDG
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scanpy as sc

DDG = Path(sys.argv[1]).resolve()
PROJECT = Path(__file__).resolve().parents[2]
FIXTURES = PROJECT / "tests/fixtures/containers"


def ddg(*arguments):
    subprocess.run([DDG, *arguments, "--quiet"], check=True)


def same(a, b):
    np.testing.assert_array_equal(a.toarray(), b.toarray())


def anndata_keeps_its_structure(out):
    source = sc.read_h5ad(FIXTURES / "velocity.h5ad")
    source.obs["age"] = pd.array([None, *range(source.n_obs - 1)], "Int64")
    source.obs["stage"] = pd.Categorical(["late", "early"] * 35, ["early", "late"], ordered=True)
    source.obs["score"] = np.linspace(0, 1, source.n_obs)
    source.write_h5ad(out / "in.h5ad")
    options = [out / "in.h5ad", "--layer", "spliced", "--where", "is_singlet=True"]
    ddg("select", *options, "--top", "12", "-o", out)
    ddg("subset", *options, "--genes", out / "ranked.tsv", "-o", out / "kept.h5ad")
    ranked = pd.read_csv(out / "ranked.tsv", sep="\t", index_col="gene_id", float_precision="round_trip")
    kept = sc.read_h5ad(out / "kept.h5ad")
    expected = source[source.obs.is_singlet, ranked.selected[source.var_names].to_numpy()].copy()
    same(kept.X, expected.layers["spliced"])
    same(kept.layers["original_X"], expected.X)
    for layer in ["spliced", "unspliced"]:
        same(kept.layers[layer], expected.layers[layer])
    np.testing.assert_array_equal(kept.obsm["X_umap"], expected.obsm["X_umap"])
    pd.testing.assert_frame_equal(kept.obs, expected.obs)
    pd.testing.assert_frame_equal(kept.var[["gene_symbols"]], expected.var)
    np.testing.assert_array_equal(kept.var.ddg_log10_p, ranked.log10_p[kept.var_names])


def loom_layers_reach_anndata(out):
    ddg("subset", FIXTURES / "layers.loom", "-o", out / "loom.h5ad")
    ours, theirs = sc.read_h5ad(out / "loom.h5ad"), sc.read_loom(FIXTURES / "layers.loom", X_name="")
    same(ours.X, theirs.X)
    same(ours.layers["unspliced"], theirs.layers["unspliced"])
    assert list(ours.obs.kind) == list(theirs.obs.kind)


def the_selection_drives_scanpy(out):
    example = PROJECT / "examples/small"
    source = sc.read_10x_mtx(example, var_names="gene_ids")
    ddg("select", example, "-o", out)
    selected = source.var_names.isin((out / "selected.txt").read_text().split())
    ddg("subset", example, "--genes", out / "selected.txt", "-o", out / "folder")
    same(sc.read_10x_mtx(out / "folder").X, source[:, selected].X)

    options = ["--cell-metadata", example / "cells.tsv", "--genes", out / "ranked.tsv", "--annotate-only"]
    ddg("subset", example, *options, "-o", out / "all.h5ad")
    data = sc.read_h5ad(out / "all.h5ad")
    same(data.X, source.X)
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    sc.pp.pca(data, n_comps=5)
    np.testing.assert_array_equal(np.abs(data.varm["PCs"]).sum(axis=1) > 0, selected)
    data.write_h5ad(out / "again.h5ad")


def a_series_is_pooled_with_its_metadata(out):
    source = sc.read_10x_mtx(PROJECT / "examples/small")
    source.obs["sample"] = np.where(np.arange(source.n_obs) < 200, "ctrl", "stim")
    source.obs["position"] = np.arange(source.n_obs)
    (out / "geo").mkdir()
    for number, name in enumerate(["ctrl", "stim"]):
        sample = source[source.obs["sample"] == name].copy()
        del sample.obs
        sample.write_h5ad(out / f"geo/GSM{number}_{name}.h5ad")
    source.obs.set_axis(source.obs["sample"] + "_" + source.obs_names).rename_axis(None)[::-1].to_csv(out / "cells.csv")
    ddg("subset", out / "geo", "--pool", "--cell-metadata", out / "cells.csv", "-o", out / "all.h5ad")
    pooled = sc.read_h5ad(out / "all.h5ad")
    same(pooled.X, source.X)
    assert list(pooled.obs.position) == list(source.obs.position)
    ddg("subset", out / "all.h5ad", "-o", out / "folder")
    pd.testing.assert_series_equal(sc.read_10x_mtx(out / "folder").var.gene_ids, source.var.gene_ids)


CHECKS = [
    anndata_keeps_its_structure,
    loom_layers_reach_anndata,
    the_selection_drives_scanpy,
    a_series_is_pooled_with_its_metadata,
]
for check in CHECKS:
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder))
print(f"{len(CHECKS)} passed, 0 failed")
