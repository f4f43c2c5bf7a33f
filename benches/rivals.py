"""Time every selection method from file to table, and scanpy on the three that it has.

usage: python benches/rivals.py DDG INPUT [--methods METHOD,...] [--scanpy METHOD,...] [--repeats N]

INPUT is a 10x folder, a 10x .h5 or an .h5ad. Each time is the best of the repeats, for the whole process.
With --scanpy, scanpy's scores and selection are also compared with ours.
"""

import argparse
import csv
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

METHODS = ["ddg", "vst", "dispersion", "pearson", "deviance", "m3drop", "nbdrop", "nbdisp", "wilcoxon"]
LABELS = 12


def run_scanpy(method: str, source: Path, table: Path) -> None:
    import scanpy as sc

    if source.is_dir():
        data = sc.read_10x_mtx(source, var_names="gene_ids")
    else:
        data = sc.read_h5ad(source) if source.suffix == ".h5ad" else sc.read_10x_h5(source)
    if method == "vst":
        sc.pp.highly_variable_genes(data, flavor="seurat_v3", n_top_genes=2000)
    elif method == "pearson":
        sc.experimental.pp.highly_variable_genes(data, n_top_genes=2000)
    else:
        sc.pp.normalize_total(data, target_sum=1e4)
        sc.pp.log1p(data)
        sc.pp.highly_variable_genes(data)
    score = {"vst": "variances_norm", "pearson": "residual_variances", "dispersion": "dispersions_norm"}[method]
    genes = data.var.assign(gene_id=data.var.get("gene_ids", data.var_names), score=data.var[score])
    genes.rename(columns={"highly_variable": "selected"}).to_csv(table, sep="\t", na_rep="NA")


def measure(command: list[str | Path], repeats: int) -> tuple[float, float]:
    """The least seconds and the most megabytes."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        seconds.append(time.perf_counter() - start)
        megabytes.append(usage.ru_maxrss / 1024)
    return min(seconds), max(megabytes)


def read(table: Path) -> dict[str, tuple[float, bool]]:
    with table.open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {r["gene_id"]: (float(r["score"].replace("NA", "nan")), r["selected"].lower() == "true") for r in rows}


def agreement(ours: Path, theirs: Path) -> str:
    a, b = read(ours), read(theirs)
    errors = [abs(a[gene][0] - score) / max(1, abs(score)) for gene, (score, _) in b.items()]
    differing = sum(a[gene][1] != selected for gene, (_, selected) in b.items())
    return f"scores within {max(error for error in errors if error >= 0):.0e}, {differing} genes differ"


def write_labels(ddg: str, source: Path, folder: Path) -> Path:
    """Deals the cells out to a dozen labels. Their barcodes come from a one-gene copy of the input."""
    subprocess.run([ddg, "select", source, "--top", "1", "-qo", folder / "one"], check=True)
    subprocess.run([ddg, "subset", source, "--genes", folder / "one/selected.txt", "-qo", folder / "copy"], check=True)
    barcodes = gzip.decompress((folder / "copy/barcodes.tsv.gz").read_bytes()).decode().split()
    rows = (f"{barcode},type{cell % LABELS}\n" for cell, barcode in enumerate(barcodes))
    (folder / "labels.csv").write_text("barcode,type\n" + "".join(rows))
    return folder / "labels.csv"


def main() -> None:
    if sys.argv[1:2] == ["--as-scanpy"]:
        return run_scanpy(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ddg")
    parser.add_argument("input", type=Path)
    parser.add_argument("--scanpy", type=lambda text: text.split(","), default=[])
    parser.add_argument("--methods", type=lambda text: text.split(","), default=METHODS)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in args.methods:
            command = [args.ddg, "select", args.input, "--method", method, "-qo", folder / "out"]
            if "wilcoxon" in method:
                command += ["--cell-metadata", write_labels(args.ddg, args.input, folder), "--label", "type"]
            seconds, megabytes = measure(command, args.repeats)
            print(f"{method:11} {seconds:6.3f} s {megabytes:5.0f} MB", end="")
            if method in args.scanpy:
                peer = [sys.executable, "-Wignore", __file__, "--as-scanpy", method, args.input, folder / "scanpy.tsv"]
                theirs, their_megabytes = measure(peer, 1)
                print(f"   scanpy {theirs:5.1f} s {their_megabytes:5.0f} MB {theirs / seconds:5.1f}x", end="   ")
                print(agreement(folder / "out/ranked.tsv", folder / "scanpy.tsv"), end="")
            print(flush=True)


if __name__ == "__main__":
    main()
