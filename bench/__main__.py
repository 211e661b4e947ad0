"""Measure svm.py beside its peers. Tables go to stdout as Markdown, and progress to stderr."""

import argparse
from pathlib import Path

from bench import alone, cases, chart, jobs, memory, peers

NEED_FILES = {
    "large": ("Two classes, RBF", cases.large),
    "tasks": ("Several classes, and regression", cases.tasks),
    "kernels": ("Linear and polynomial kernels", cases.kernels),
}
BUILT_IN = {"small": ("Small sets", cases.small), "shapes": ("Other shapes", cases.shapes)}
JOBS = {f.__name__: f for f in (jobs.single, jobs.text, jobs.search)}  # these need files too
ALONE = {f.__name__: f for f in (alone.hard, memory.growth, alone.threads, alone.startup)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of NAME.xz files in LIBSVM format")
    parser.add_argument("--only", nargs="+", choices=[*NEED_FILES, *JOBS, *BUILT_IN, *ALONE])
    parser.add_argument("--chart", type=Path, help="draw the first two suites in this PNG")
    args = parser.parse_args()
    suites = args.only or [*([*NEED_FILES, *JOBS] if args.folder else []), *BUILT_IN, *ALONE]
    if args.folder or {*NEED_FILES, *JOBS} & {*suites}:
        missing = [
            n
            for n in [*cases.FILES, *cases.TEXTS]
            if not (args.folder and (args.folder / f"{n}.xz").exists())
        ]
        if missing:
            parser.error(f"give a data folder that holds NAME.xz for each of {missing}")

    libraries, results = peers.libraries(), []
    for suite in suites:
        if suite in ALONE:
            ALONE[suite](args.folder)
        elif suite in JOBS:
            JOBS[suite](args.folder, libraries)
        else:
            title, load = (NEED_FILES | BUILT_IN)[suite]
            predict = suite == "large"
            results.append(peers.compare(title, load(args.folder), libraries, predict))
    if args.chart and results:
        chart.draw({name: t for times in results[:2] for name, t in times.items()}, args.chart)


if __name__ == "__main__":
    main()
