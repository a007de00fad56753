#!/usr/bin/env python3
"""Time real MPI programs with and without evcoll, and print the table of docs/programs.md.

Each cell is one `evcoll compare`, and the answer of each of its runs is checked. A cell that has
no figure is named with the reason, and makes the exit status 1.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

sys.dont_write_bytecode = True
from catalogue import PROGRAMS, Program, Unusable, Work, check_answers  # noqa: E402

RUN_SECONDS = 300
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Json = dict[str, Any]


class Setup(NamedTuple):
    ranks: int
    hosts: str = ""  # for evcoll run
    launch: str = ""  # for mpirun


SETUPS = {
    "pair": Setup(2, launch="--bind-to core"),
    "crowd": Setup(8, launch="--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"),
    "fabric": Setup(2, "--fabric 2x1"),
    "4x4": Setup(16, "--emulate 4x4"),
}


def write_job(program: Program, setup: Setup, work: Work) -> None:
    """`job` makes one run, and leaves its output in a file of its own."""
    try:
        command = program.prepare(work)
    except OSError as error:
        raise Unusable(f"{error}; it needs Debian's {program.packages}") from error
    launch = [os.environ.get("MPIRUN", "mpirun"), "--timeout", str(RUN_SECONDS),
              "-np", str(setup.ranks), *setup.launch.split()]
    for name, value in ONE_THREAD.items():
        launch += ["-x", f"{name}={value}"]
    lines = ["#!/bin/sh -e", "output=$(mktemp output.XXXXXX)",
             f'{shlex.join(launch)} "$@" {shlex.join(command)} >"$output"']
    if program.output_file:
        lines.append(f'mv {program.output_file} "$output"')
    job = work.folder / "job"
    job.write_text("\n".join(lines) + "\n")
    job.chmod(0o755)


def measure(program: Program, setup: Setup, folder: Path, options: argparse.Namespace) -> Json:
    write_job(program, setup, Work(folder, setup.ranks, options.scale))
    command = [options.evcoll, "compare", "--yes", "--json", "--runs", str(options.runs), "./job"]
    if setup.hosts:
        command = [options.evcoll, "run", *setup.hosts.split(), *command]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True)
    if done.returncode != 0:
        raise Unusable(done.stderr.strip().rpartition("\n")[2])
    cell: Json = json.loads(done.stdout)
    if cell["status"] != "active":
        raise Unusable(f"evcoll's status was '{cell['status']}'")
    outputs = sorted(folder.glob("output.*"))
    if len(outputs) != 2 * (options.runs + 1):
        raise Unusable(f"only {len(outputs)} runs left an output in {folder}")
    cell["answer"] = check_answers(program, outputs)
    return cell


def row(program: str, setup: str, cell: Json) -> str:
    def share(side: str) -> str:
        report = cell[side]["report"]
        return f"{report['job_seconds'] / report['wall_seconds']:.0%}"

    speedup = "{median:.2f} ({low:.2f} to {high:.2f})".format(**cell["speedup"])
    verdict = cell["verdict"].replace("no measurable difference", "level")
    sides = [f"{cell[side]['seconds']['median']:.2f} s | {share(side)}"
             for side in ("stock", "evcoll")]
    report = cell["evcoll"]["report"]
    served = f"{report['job_served_seconds'] / report['job_seconds']:.0%}"
    return f"| {' | '.join([program, setup, *sides, served, speedup, verdict])} |"


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = [name.strip() for name in text.split(",")]
        for name in chosen:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(known)}")
        return chosen

    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=names_among(PROGRAMS), default=list(PROGRAMS),
                        help=f"some of {','.join(PROGRAMS)}")
    parser.add_argument("--setups", type=names_among(SETUPS), default=list(SETUPS),
                        help=f"some of {','.join(SETUPS)}")
    parser.add_argument("--runs", type=int, default=10, help="timed on each side (default 10)")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiply each input's size or number of steps by this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep each cell's job, outputs and result.json there, and do not "
                        "measure again the cells that have a result")
    parser.add_argument("--evcoll", default="evcoll", help="the command (default: from PATH)")
    options = parser.parse_args()
    evcoll = shutil.which(options.evcoll)
    if not evcoll:
        parser.error(f"cannot find {options.evcoll}; put it on PATH, or name it with --evcoll")
    options.evcoll = os.path.abspath(evcoll)
    return options


def result(program: str, setup: str, top: Path, options: argparse.Namespace) -> Json:
    folder = top / f"{program}-{setup}"
    path = folder / "result.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob("output.*"):
            stale.unlink()
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(measure(PROGRAMS[program], SETUPS[setup], folder, options)))
        draft.rename(path)
    cell: Json = json.loads(path.read_text())
    return cell


def main() -> int:
    options = parse_options()
    # All set-ups are defined on two cores, whatever the machine has.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    top = (options.keep or Path(tempfile.mkdtemp(prefix="evcoll-programs."))).resolve()
    print("| Program | Set-up | Stock | In collectives | evcoll | In collectives | Served | "
          "Speed-up | Verdict |\n" + "|---" * 9 + "|", flush=True)
    status = 0
    for program in options.programs:
        for setup in options.setups:
            try:
                print(row(program, setup, result(program, setup, top, options)), flush=True)
            except (Unusable, OSError) as error:
                print(f"table.py: {program} on {setup}: {error}", file=sys.stderr)
                status = 1
    if status == 0 and not options.keep:
        shutil.rmtree(top)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
