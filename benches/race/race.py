"""Times ddg beside Python, as whole processes in turn, and prints the medians as a Markdown table.

usage: race.py DDG FOLDER [PATTERN] [--grid] [--rounds N]

FOLDER keeps the inputs between runs. PATTERN is a regular expression that picks rows, such as 'large.*h5ad'.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from jobs import GRID, SUMMING, TABLE, Command, Row, commands

HERE = Path(__file__).parent
# A peer that takes longer is run once.
PATIENCE_SECONDS = 5


class Run(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def run(command: Command, cores: int = 2) -> Run:
    allowed = os.sched_getaffinity(0)
    with tempfile.TemporaryFile("w+") as printed:
        os.sched_setaffinity(0, sorted(allowed)[:cores])
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=printed).pid, 0)
        seconds = time.perf_counter() - start
        os.sched_setaffinity(0, allowed)
        if status:
            sys.exit(f"failed: {shlex.join(map(str, command))}")
        printed.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, printed.read())


def warm(path: Path) -> None:
    """Brings an input into the page cache."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as data:
            while data.read(1 << 20):
                pass


def median(runs: list[Run]) -> Run:
    return runs[-1]._replace(seconds=statistics.median(each.seconds for each in runs))


def race(ddg: str, row: Row, path: Path, rounds: int, with_peer: bool) -> tuple[Run, Run | None]:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        out = Path(folder)
        our_arguments, their_arguments = commands(ddg, row.job, path, out)
        ours: list[Run] = []
        theirs: list[Run] = []
        for _ in range(rounds):
            ours.append(run([ddg, *our_arguments, "-q"], row.cores))
            if with_peer and their_arguments and not any(each.seconds > PATIENCE_SECONDS for each in theirs):
                theirs.append(run([sys.executable, "-Wignore", *their_arguments], row.cores))
        checked = theirs[:1] if row.job == "ddg" else []
        if any(json.loads((out / "summary.json").read_text())["n_selected"] != int(each.printed) for each in checked):
            sys.exit(f"{row}: ddg and the peer select different numbers of genes")
    return median(ours), median(theirs) if theirs else None


def shown(result: Run | None) -> str:
    return f"{result.seconds:.2f} s | {result.megabytes:,.0f} MB" if result else " | "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ddg")
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--grid", action="store_true", help="each job on each container, beside Python's plain test")
    parser.add_argument("--rounds", type=int, default=3, help="0 only writes the inputs")
    args = parser.parse_args()

    print("| Data | Container | Job | Cores | ddg | Memory | Python | Memory | Ratio |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    plain: dict[Path, Run | None] = {}
    for row in GRID if args.grid else TABLE:
        name = f"{row.data} | `{row.container}` | `{row.job}` | {row.cores}"
        if not re.search(args.pattern, name):
            continue
        path = args.folder / row.data / row.container
        # In a process of its own, since children would inherit this one's peak memory.
        if not path.exists():
            run([sys.executable, "-Wignore", HERE / "inputs.py", args.ddg, path])
        if not args.rounds:
            continue
        warm(path)
        ours, theirs = race(args.ddg, row, path, args.rounds, not args.grid or row.job == "ddg")
        if args.grid and row.job in SUMMING:
            theirs = plain[path] = theirs or plain.get(path)
        ratio = f"{theirs.seconds / ours.seconds:.1f}x" if theirs else ""
        print(f"| {name} | {shown(ours)} | {shown(theirs)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
