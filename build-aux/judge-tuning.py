#!/usr/bin/env python3
"""Tune this machine, then time the table against the built-in one in separate launches.

    judge-tuning.py build/evcoll pair|fabric|4x4

The cells are sizes that the tuner never timed: for each rule and order, one near each edge and one
in the middle, on the whole job. The status is 1 if a cell is significantly under 0.95x, which means
that all of its ratio's interval is. Run nothing else meanwhile. See docs/tuner.md.
"""

from __future__ import annotations

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

LEAST_EVEN = 0.95
ELEMENT = 4  # bytes
LARGEST_BUFFER = 8 << 20
PLACES = (0.07, 0.5, 0.93)  # in a rule's sizes, on a logarithmic scale


class Setup(NamedTuple):
    options: tuple[str, ...]
    nodes: int
    ranks_per_node: int
    most_cells: int
    budget_per_cell: str


SETUPS = {
    "pair": Setup(("--ranks", "2"), 1, 2, 45, "80ms"),
    "fabric": Setup(("--fabric", "2x1"), 2, 1, 45, "80ms"),
    "4x4": Setup(("--emulate", "4x4"), 4, 4, 12, "600ms"),
}


class Cell(NamedTuple):
    collective: str
    order: str
    size: int


class Result(NamedTuple):
    speed_up: float
    at_most: float
    name: str


def run(evcoll: Path, *words: object) -> str:
    command = [str(word) for word in (evcoll, *words)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        sys.exit(done.stderr.strip() or f"evcoll {words[0]} failed")
    return done.stdout


def number(text: str) -> int:
    units = "KMG"
    return int(text[:-1]) << 10 * (1 + units.index(text[-1])) if text[-1] in units else int(text)


def interval(rule: dict[str, Any], key: str, least: int, most: int) -> range:
    """The values that a condition allows. `least` and `most` stand for its open ends."""
    low, dots, high = str(rule.get(key, "..")).partition("..")
    high = high if dots else low
    return range(number(low) if low else least, (number(high) if high else most) + 1)


def cells_of(rule: dict[str, Any], setup: Setup, timed: set[tuple[str, int]]) -> list[Cell]:
    if setup.nodes not in interval(rule, "nodes", 1, sys.maxsize - 1) or (
        setup.ranks_per_node not in interval(rule, "ranks_per_node", 1, sys.maxsize - 1)
    ):
        return []
    collective = rule["collective"]
    allowed = interval(
        rule, "bytes", ELEMENT, LARGEST_BUFFER // (setup.nodes * setup.ranks_per_node)
    )
    sizes = []
    for place in PLACES:
        size = ELEMENT * round(allowed[0] * (allowed[-1] / allowed[0]) ** place / ELEMENT)
        while (collective, size) in timed:
            size += ELEMENT
        if collective == "barrier" or size in allowed:
            sizes.append(0 if collective == "barrier" else size)
    order = rule.get("order", "any")
    orders = [order] if isinstance(order, str) else order
    return [Cell(collective, each, size) for each in orders for size in sizes]


def choice_for(evcoll: Path, setup: Setup, cell: Cell, *options: object) -> str:
    call = (cell.collective, cell.size) if cell.size > 0 else (cell.collective,)
    shape = ("--nodes", setup.nodes, "--ranks-per-node", setup.ranks_per_node)
    answer = run(evcoll, "explain", *call, *shape, "--order", cell.order, "--json", *options)
    return str(json.loads(answer)["decisions"][0]["choice"])


def time_cells(evcoll: Path, setup: Setup, cells: list[Cell], choice: str) -> list[Result]:
    """The cells differ only in size. The choice and the built-in one take turns in one launch."""
    collective, order, size = cells[0]
    words = ["--collective", collective, "--data", "float" if order == "fixed" else "int"]
    words += ["--size", ",".join(str(cell.size) for cell in cells)] if size > 0 else []
    words += ["--no-stock", "--algorithm", choice, "--budget", setup.budget_per_cell]
    results = []
    for row in json.loads(run(evcoll, "bench", "--json", *words, *setup.options))["results"]:
        builtin, tuned = row["evcoll"], row["choices"][0]
        if tuned["algorithm"] != choice or builtin["algorithm"] == choice:
            sys.exit(f"{choice} did not meet the built-in choice: {row}")
        doubt = math.hypot(
            math.log(builtin["high_us"] / builtin["us"]), math.log(tuned["us"] / tuned["low_us"])
        )
        speed_up = builtin["us"] / tuned["us"]
        name = f"{collective} of {row['bytes']}, {order} order, {choice}"
        results.append(Result(speed_up, speed_up * math.exp(doubt), name))
    return results


def judge(evcoll: Path, setup: Setup, path: Path) -> list[Result]:
    table = json.loads(path.read_text())
    records = map(json.loads, Path(f"{path}.measurements").read_text().splitlines())
    timed = {(record["collective"], record["bytes"]) for record in records if "turns" in record}
    cells = list(dict.fromkeys(c for rule in table["rules"] for c in cells_of(rule, setup, timed)))
    count = min(len(cells), setup.most_cells)
    network = ("--network", table["tuned"]["network"])
    groups: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in (cells[i * len(cells) // count] for i in range(count)):
        choice = choice_for(evcoll, setup, cell, *network, "--table", path)
        if choice != choice_for(evcoll, setup, cell, *network):
            groups.setdefault((cell.collective, cell.order, choice), []).append(cell)
    print(f"{len(table['rules'])} rules")
    return sorted(
        result
        for (_, _, choice), group in groups.items()
        for result in time_cells(evcoll, setup, group, choice)
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("evcoll", type=Path)
    parser.add_argument("setup", choices=SETUPS)
    parser.add_argument("--budget", default="30s", help="for tuning")
    parser.add_argument("--table", type=Path, help="judge this one, beside its measurements")
    given = parser.parse_args()
    evcoll, setup = given.evcoll.resolve(), SETUPS[given.setup]
    with tempfile.TemporaryDirectory() as folder:
        path = given.table or Path(folder, "table.json")
        if given.table is None:
            run(evcoll, "autotune", "--budget", given.budget, "-o", path, *setup.options)
        results = judge(evcoll, setup, path)
    for result in results:
        print(f"{result.speed_up:.2f}x, at most {result.at_most:.2f}x: {result.name}")
    losses = sum(result.at_most < LEAST_EVEN for result in results)
    mean = statistics.geometric_mean([result.speed_up for result in results] or [1])
    print(f"{len(results)} cells, geometric mean {mean:.2f}x; {losses} under {LEAST_EVEN}x")
    return int(losses > 0)


if __name__ == "__main__":
    sys.exit(main())
