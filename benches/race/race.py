"""Times ddg beside Python, as whole processes in turn, and prints the medians as a Markdown table.

usage: race.py DDG FOLDER [JOB...] [--simulate 'OPTIONS'] [--threads N] [--rounds N]

A job is a container of inputs.py, METHOD:CONTAINER, donors:CONTAINER (200 batches), subset:CONTAINER or
batch:CONTAINER (100 samples). FOLDER keeps the inputs between runs; give each simulation its own.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
SPARSE = ["mtx.gz", "mtx", "mtx-cells-by-genes-real", "mtx-by-gene", "tenx.h5", "gzip.h5ad", "plain.h5ad", "csc.h5ad"]
SAMPLES = 100
Command = list[str | Path]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def run(command: Command) -> Run:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or process.stdout is None:
        sys.exit(f"failed: {shlex.join(map(str, command))}")
    return Run(seconds, usage.ru_maxrss / 1024, process.stdout.read())


def commands(ddg: str, kind: str, path: Path, out: Path) -> tuple[Command, Command]:
    """Ours and the peer's arguments."""
    if kind == "subset":
        run([ddg, "select", path, "-q", "--top", "2000", "-o", out])
        genes, subset = out / "selected.txt", out / "subset.h5ad"
        return ["subset", path, "--genes", genes, "-o", subset], ["subset", path, genes, subset]
    if kind == "batch":
        samples = [path.parent / "samples" / f"{number}-{path.name}" for number in range(SAMPLES)]
        for sample in samples:
            if not sample.exists():
                sample.parent.mkdir(exist_ok=True)
                shutil.copytree(path, sample, copy_function=os.link) if path.is_dir() else os.link(path, sample)
        return ["batch", *samples, "-o", out], ["ddg", *samples]
    options = ["--batch-by", "donor"] if kind == "donors" else ["--method", kind]
    # Python has the other methods nowhere, so they are set against its plain DDG test.
    return ["select", path, *options, "-o", out], [kind if kind in ("vst", "dispersion", "pearson") else "ddg", path]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ddg")
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=[*SPARSE, "csr.zarr", "subset:gzip.h5ad"])
    parser.add_argument("--simulate", default="--cells 30000", help="options of ddg simulate")
    parser.add_argument("--threads", help="for ddg only")
    parser.add_argument("--rounds", type=int, default=3, help="0 only writes the inputs")
    args = parser.parse_args()

    print("| Job | ddg | Memory | Python | Memory | Ratio |\n|---|--:|--:|--:|--:|--:|")
    for job in args.jobs:
        kind, _, container = job.rpartition(":")
        # In a process of its own, since children would inherit this one's peak memory.
        if not (args.folder / container).exists():
            run([sys.executable, HERE / "inputs.py", args.ddg, args.folder, container, *shlex.split(args.simulate)])
        if not args.rounds:
            continue
        out = args.folder / "results"
        ours, theirs = commands(args.ddg, kind or "ddg", args.folder / container, out)
        ours = [args.ddg, *ours, "-q", *(["--threads", args.threads] if args.threads else [])]
        run(ours)
        rounds = [(run(ours), run([sys.executable, HERE / "peers.py", *theirs])) for _ in range(args.rounds)]
        if not kind and json.loads((out / "summary.json").read_text())["n_selected"] != int(rounds[0][1].printed):
            sys.exit(f"{job}: ddg and the peer select different numbers of genes")
        us, them = (statistics.median(pair[side].seconds for pair in rounds) for side in (0, 1))
        memory = [f"{side.megabytes:,.0f} MB" for side in rounds[-1]]
        print(f"| `{job}` | {us:.2f} s | {memory[0]} | {them:.2f} s | {memory[1]} | {them / us:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
