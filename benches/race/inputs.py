"""Writes a simulated run in each container, with the libraries that users' files come from."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import anndata
import h5py
import numpy as np
import scipy.io

Writer = Callable[[anndata.AnnData, Path], None]


def matrix_market(*, packed: bool = False, transposed: bool = False, by_gene: bool = False) -> Writer:
    def write(data: anndata.AnnData, folder: Path) -> None:
        folder.mkdir()
        entries = (data.X.tocsc() if by_gene else data.X).tocoo()
        # scipy spells floats such as 1.2E1.
        scipy.io.mmwrite(folder / "matrix.mtx", entries.astype(np.float64) if transposed else entries.T)
        (folder / "features.tsv").write_text("".join(f"{gene}\t{gene}\tGene Expression\n" for gene in data.var_names))
        (folder / "barcodes.tsv").write_text("\n".join(data.obs_names) + "\n")
        if packed:
            subprocess.run(["gzip", "-6", *folder.iterdir()], check=True)

    return write


def tenx(data: anndata.AnnData, path: Path) -> None:
    labels = {
        "barcodes": data.obs_names,
        "features/id": data.var_names,
        "features/name": data.var_names,
        "features/feature_type": ["Gene Expression"] * data.n_vars,
    }
    with h5py.File(path, "w") as file:
        for name, values in {"data": data.X.data, "indices": data.X.indices.astype(np.int64)}.items():
            chunk = min(80_000, len(values))
            file.create_dataset(f"matrix/{name}", data=values, chunks=(chunk,), compression=4, shuffle=True)
        file["matrix/indptr"] = data.X.indptr.astype(np.int64)
        file["matrix/shape"] = np.array([data.n_vars, data.n_obs], np.int32)
        for name, texts in labels.items():
            file[f"matrix/{name}"] = np.array(texts, "S")


def floats(data: anndata.AnnData, form: str = "csr") -> anndata.AnnData:
    return anndata.AnnData(data.X.astype(np.float32).asformat(form), obs=data.obs, var=data.var[[]])


def table(data: anndata.AnnData, path: Path) -> None:
    with path.open("w") as file:
        file.write(",".join(["cell", *data.var_names]) + "\n")
        for barcode, row in zip(data.obs_names, data.X, strict=True):
            file.write(f"{barcode},{','.join(map(str, row.toarray()[0].tolist()))}\n")


WRITERS: dict[str, Writer] = {
    "mtx.gz": matrix_market(packed=True),
    "mtx": matrix_market(),
    "mtx-cells-by-genes-real": matrix_market(transposed=True),
    "mtx-by-gene": matrix_market(by_gene=True),
    "tenx.h5": tenx,
    "gzip.h5ad": lambda data, path: floats(data).write_h5ad(path, compression="gzip"),
    "plain.h5ad": lambda data, path: floats(data).write_h5ad(path),
    "csc.h5ad": lambda data, path: floats(data, "csc").write_h5ad(path, compression="gzip"),
    "csr.zarr": lambda data, path: floats(data).write_zarr(path),
    "dense.h5ad": lambda data, path: floats(data, "array").write_h5ad(path, compression="gzip"),
    "dense.loom": lambda data, path: floats(data).write_loom(path),
    "dense.csv": table,
}


def provide(ddg: str, folder: Path, container: str, simulation: list[str]) -> Path:
    """The path of one container, which is written unless it is there."""
    master, path = folder / "master.h5ad", folder / container
    if not master.exists():
        run = folder / "simulated"
        subprocess.run([ddg, "simulate", "-q", "-o", run, *simulation], check=True)
        subprocess.run([ddg, "subset", "-q", run, "--cell-metadata", run / "cells.tsv", "-o", master], check=True)
    if not path.exists():
        data = anndata.read_h5ad(master)
        data.obs["donor"] = [f"d{cell % 200}" for cell in range(data.n_obs)]
        unfinished = folder / f"unfinished-{container}"
        shutil.rmtree(unfinished, ignore_errors=True)
        WRITERS[container](data, unfinished)
        unfinished.rename(path)
    return path


if __name__ == "__main__":
    import sys

    provide(sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
