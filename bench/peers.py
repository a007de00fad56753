#!/usr/bin/env python3
"""Compare evcoll with the fastest of the installed MPI libraries in each cell.

Libraries cannot share a launch, and launches differ more than libraries do, so every
contender gets launches of its own, shuffled and repeated. All timing is `evcoll bench`'s;
words after -- go to it, as in: peers.py --only adapt -- --emulate 4x4 --noise
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).resolve().parent.parent
TIMER_SOURCES = (
    "bench/launch/protocol.c bench/timing/ranks/*.c "
    "bench/timing/blocks.c bench/timing/clock.c core/runtime/report/meter.c "
    "bench/timing/skew.c bench/timing/statistics.c bench/timing/trial.c "
    "core/collective/*.c core/decision/names.c core/decision/words.c core/engine/kernels.c"
).split()
GROUPS = "default sm adapt han tuned openmpi5 ucc openmpi6 xhc acoll mpich intel".split()
# How many algorithms Open MPI 4.1's coll/tuned numbers, and those that need exactly two ranks.
TUNED_ALGORITHMS = {"bcast": 9, "reduce": 7, "allreduce": 6, "alltoall": 5, "barrier": 6}
TUNED_ALGORITHMS |= {"allgather": 6}
TUNED_FOR_TWO = {("alltoall", 5), ("barrier", 5), ("allgather", 6)}
# The chains, pipelines, trees and rings among them, which gain from segments.
TUNED_SEGMENTED = {"bcast": range(2, 7), "reduce": range(2, 6), "allreduce": range(5, 6)}
SEGMENT = 32768
# For any other collective these components are only the default again.
COMPONENT_COLLECTIVES = {
    "sm": ("bcast", "reduce", "allreduce", "barrier"),
    "adapt": ("bcast", "reduce"),
    "han": ("bcast", "reduce", "allreduce", "barrier", "allgather"),
}
# The collectives for which han can take adapt between the nodes.
HAN_OVER_ADAPT = ("bcast", "reduce", "allreduce")
LAUNCH_SECONDS = 900
# Where a machine has a fast and a slow state, the best of many peers' medians is nearly always one
# from the fast state. Each contender's quickest launch, or its slowest, compares like with like.
EXTREMES: dict[str, Callable[[list[float]], float]] = {"lead_quickest": min, "lead_slowest": max}
SKEW_METRICS = {"in-call": "in_call_us", "after-last": "after_last_us", "span": "span_us"}

Json = dict[str, Any]


class Cell(NamedTuple):
    collective: str
    bytes: int
    mode: str
    metric: str


@dataclass
class Peer:
    name: str
    environment: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=lambda: ["--no-evcoll"])
    launcher: list[str] = field(default_factory=list)
    library: str = ""  # what its ranks must say that they run
    osu: Path | None = None
    collectives: set[str] = field(default_factory=set)  # empty: all that the user asked for


class Library(NamedTuple):
    """How to run a peer that is not the Open MPI that evcoll was built for."""

    home: str  # its folder under --installed
    family: str  # the folder whose headers its programs are built with
    description: str
    words: list[str]  # for its mpiexec
    environment: dict[str, str]


class LaunchError(Exception):
    """A contender gave no usable figures."""


def mca(**parameters: object) -> dict[str, str]:
    return {f"OMPI_MCA_{name}": str(value) for name, value in parameters.items()}


def tuned_peers(job: Json) -> list[Peer]:
    """One launch forces the same number on every collective that has it."""
    peers = []
    for number in range(1, max(TUNED_ALGORITHMS.values()) + 1):
        for segment in (0, SEGMENT):
            label = f"tuned {number}" + (f"/{segment // 1024}K" if segment else "")
            peer = Peer(label, mca(coll_tuned_use_dynamic_rules=1))
            for name, count in TUNED_ALGORITHMS.items():
                legal = job["ranks"] == 2 or (name, number) not in TUNED_FOR_TWO
                useful = not segment or number in TUNED_SEGMENTED.get(name, ())
                if number <= count and legal and useful:
                    key = f"coll_tuned_{name}_algorithm"
                    peer.environment |= mca(**{key: number, f"{key}_segmentsize": segment})
                    peer.collectives.add(name)
            if peer.collectives:
                peers.append(peer)
    return peers


def own_library_peers(job: Json, groups: list[str]) -> list[Peer]:
    """The components of the Open MPI that evcoll was built for."""

    def component(name: str) -> Peer:
        first = mca(**{f"coll_{name}_priority": 100})
        return Peer(name, first, collectives=set(COMPONENT_COLLECTIVES[name]))

    over_adapt = component("han")
    over_adapt.name = "han+adapt"
    over_adapt.environment |= mca(**{f"coll_han_{name}_up_module": 1 for name in HAN_OVER_ADAPT})
    spread = job["nodes"] > 1  # coll/sm serves only one node, and han only several
    choices = {
        "default": [Peer("default", collectives={row["collective"] for row in job["results"]})],
        "sm": [] if spread else [component("sm")],
        "adapt": [component("adapt")],
        "han": [component("han"), over_adapt] if spread else [],
        "tuned": tuned_peers(job),
    }
    peers = [peer for group in groups for peer in choices.get(group, [])]
    for peer in peers:
        peer.collectives &= {result["collective"] for result in job["results"]}
    return [peer for peer in peers if peer.collectives]


def build_timer(headers: Path, prefix: Path, folder: Path) -> Path:
    program = folder / f"timer-{prefix.name}"
    if not program.exists():
        sources = [str(path) for pattern in TIMER_SOURCES for path in SOURCE.glob(pattern)]
        compiler = os.environ.get("CC", "cc").split()
        flags = ["-std=c11", "-O2", "-D_GNU_SOURCE", f"-I{SOURCE}", f"-I{SOURCE}/include",
                 f"-I{headers}/include"]
        # What the program does not use in these sources would need the rest of evcoll.
        flags += ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
        libraries = [sorted(prefix.glob("lib/libmpi.so*"))[0], *prefix.glob("lib/libopen_mpi.so")]
        links = [*map(str, libraries), f"-Wl,-rpath,{prefix}/lib", "-ljansson", "-lm", "-pthread"]
        subprocess.run([*compiler, *flags, *sources, *links, "-o", str(program)], check=True)
    return program


def foreign_peers(job: Json, settings: argparse.Namespace, folder: Path) -> list[Peer]:
    """Other libraries, each in its own prefix. Intel's runs what is built with MPICH's headers."""
    emulated = job["setting"] != "real cores"
    crowded = job["crowded"]
    placement = ["--oversubscribe", "--bind-to", "none"] if crowded else ["--bind-to", "core"]
    root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    ucc = mca(coll_ucc_enable=1, coll_ucc_priority=100)
    # UCX would otherwise find a way round the emulated links.
    ucc |= {"UCX_TLS": "self,tcp", **mca(mca_base_env_list="UCX_TLS")} if emulated else {}
    hydra = [] if crowded else ["-bind-to", "core"]
    intel = {"I_MPI_FABRICS": "shm", "I_MPI_WAIT_MODE": str(int(crowded))}
    # By default acoll steps aside for a small communicator.
    acoll = mca(coll_acoll_priority=100, coll_acoll_comm_size_thresh=2)
    # Without XPMEM, xhc crashes in a reduction that is too long for its own buffers.
    xhc = mca(coll_xhc_priority=100, coll_xhc_allreduce_cico_max="16M")
    xhc |= mca(coll_xhc_reduce_cico_max="16M")
    six = Library("openmpi6", "openmpi6", "Open MPI v6", root + placement, {})
    libraries = {
        "openmpi5": Library("openmpi5", "openmpi5", "Open MPI v5", root + placement, {}),
        "ucc": Library("openmpi5", "openmpi5", "Open MPI v5", root + placement, ucc),
        "openmpi6": six,
        "xhc": six._replace(environment=xhc),
        "acoll": six._replace(environment=acoll),
        "mpich": Library("mpich", "mpich", "MPICH", hydra, {}),
        "intel": Library("intel", "mpich", "Intel", [], intel),
    }
    peers = []
    for name, (home, family, library, words, environment) in libraries.items():
        if name not in settings.only or settings.installed is None:
            continue
        prefix, headers = settings.installed / home, settings.installed / family
        if not any(prefix.glob("lib/libmpi.so*")) or not (headers / "include/mpi.h").exists():
            say(f"leaving out {name}: it is not installed in {prefix}")
        elif name == "xhc" and job["nodes"] > 1:
            say("leaving out xhc: it serves only one node")
        elif emulated and family == "mpich":
            say(f"leaving out {name}: its launcher does not reach emulated hosts")
        else:
            paths = [f"LD_LIBRARY_PATH={prefix}/lib", f"PATH={prefix}/bin:{os.environ['PATH']}"]
            mpiexec = [f"{prefix}/bin/mpiexec", "-n", str(job["ranks"]), *words]
            options = ["--no-evcoll", "--timer", str(build_timer(headers, prefix, folder))]
            osu = {"mpich": settings.osu_mpich, "openmpi5": settings.osu}.get(family)
            peers.append(Peer(name, environment, options, ["env", *paths, *mpiexec], library, osu))
    return peers


def say(text: str) -> None:
    print(f"peers: {text}", file=sys.stderr, flush=True)


def launch(peer: Peer, settings: argparse.Namespace, by_osu: bool) -> Json:
    method = ["--osu", str(peer.osu), "--budget", "0"] if by_osu else ["--budget", "30ms"]
    ranks = ["--ranks", str(settings.ranks)] if settings.ranks and not peer.launcher else []
    command = [settings.evcoll, "bench", "--json", *method, *ranks, *settings.options]
    for collective in sorted(peer.collectives) or settings.collective:
        command += ["--collective", collective]
    command += [*peer.options, "--", *peer.launcher]
    # Unlike subprocess's own time-out, this one lets the command end its ranks.
    limit = ["timeout", "--foreground", "--kill-after=20", str(LAUNCH_SECONDS)]
    done = subprocess.run(
        limit + command,
        env=os.environ | peer.environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise LaunchError(done.stderr.strip() or f"status {done.returncode}")
    document: Json = json.loads(done.stdout)
    if peer.library not in document["description"]:
        raise LaunchError(f"its ranks ran {document['description']}")
    return document


@dataclass
class Contest:
    """The launches under one way of timing."""

    by_osu: bool
    times: dict[Cell, dict[str, list[float]]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def record(self, peer: Peer, document: Json) -> None:
        for result in document["results"]:
            side = result.get("evcoll") or result["stock"]
            metrics = SKEW_METRICS if "skew" in result else {result["metric"]: "us"}
            for metric, key in metrics.items():
                cell = Cell(result["collective"], result["bytes"], result["mode"], metric)
                if side[key]:
                    self.times.setdefault(cell, {}).setdefault(peer.name, []).append(side[key])

    def play_round(self, peers: list[Peer], settings: argparse.Namespace) -> None:
        for peer in random.sample(peers, len(peers)):
            if peer.name in self.failed or (self.by_osu and peer.osu is None):
                continue
            try:
                self.record(peer, launch(peer, settings, self.by_osu))
            except LaunchError as error:
                say(f"{peer.name} failed: {error}")
                self.failed[peer.name] = str(error)

    def fastest(self, cell: Cell, names: set[str]) -> str | None:
        times = {name: runs for name, runs in self.times[cell].items() if name in names}
        return min(times, key=lambda name: statistics.median(times[name])) if times else None

    def lead(self, cell: Cell, names: set[str], pick: Callable[[list[float]], float]) -> float:
        """Over the best peer, if each contender is judged by one of its launches."""
        times = {name: pick(runs) for name, runs in self.times[cell].items() if name in names}
        ours = times.pop("evcoll")
        return min(times.values()) / ours

    def paired_lead(self, cell: Cell, names: set[str]) -> float:
        """Over the best peer, if each launch is compared with evcoll's of the same round."""
        times = {name: runs for name, runs in self.times[cell].items() if name in names}
        ours = times.pop("evcoll")
        return min(
            statistics.median(theirs / own for theirs, own in zip(runs, ours))
            for runs in times.values()
        )

    def rows(self, names: set[str]) -> list[Json]:
        rows = []
        for cell, times in self.times.items():
            best = self.fastest(cell, names - {"evcoll"})
            medians = {name: statistics.median(runs) for name, runs in times.items()}
            if best is not None and "evcoll" in times:
                rows.append(
                    cell._asdict()
                    | {"evcoll_us": medians["evcoll"], "stock_us": medians.get("default")}
                    | {"best_peer": best, "best_peer_us": medians[best], "launches_us": times}
                    | {"lead_paired": self.paired_lead(cell, names)}
                    | {key: self.lead(cell, names, pick) for key, pick in EXTREMES.items()}
                )
        return rows


def size_label(size: int) -> str:
    for unit, name in ((1 << 30, "G"), (1 << 20, "M"), (1 << 10, "K")):
        if size and size % unit == 0:
            return f"{size // unit}{name}"
    return str(size)


def print_table(title: str, rows: list[Json]) -> None:
    print(f"\n{title}: medians of launches in microseconds; * where the launches' ranges overlap")
    print(f"{'':42}{'evcoll':>10}{'default':>10}{'best peer':>10}{'lead':>8}{'':12}", end="")
    print("  paired quickest slowest")
    for row in rows:
        ours, theirs = row["launches_us"]["evcoll"], row["launches_us"][row["best_peer"]]
        unsure = min(ours) <= max(theirs) and min(theirs) <= max(ours)
        lead = row["best_peer_us"] / row["evcoll_us"]
        line = f"{row['collective']:11}{size_label(row['bytes']):>6}  "
        line += f"{row['mode']:12}{row['metric']:11}"
        for time in (row["evcoll_us"], row["stock_us"], row["best_peer_us"]):
            line += f"{time:10.{3 if time < 10 else 1}f}" if time else f"{'-':>10}"
        line += f"{lead:7.2f}x{'*' if unsure else ' '} {row['best_peer']:10}"
        print(line + "".join(f"{row[key]:7.2f}x" for key in ("lead_paired", *EXTREMES)))
    for rival, key in (("the default", "stock_us"), ("the best peer", "best_peer_us")):
        for metric in sorted({row["metric"] for row in rows}):
            leads = [r[key] / r["evcoll_us"] for r in rows if r[key] and r["metric"] == metric]
            if leads:
                mean = statistics.geometric_mean(leads)
                print(f"Geometric mean of evcoll's lead over {rival} ({metric}): {mean:.2f}x")
    if rows:
        mean = statistics.geometric_mean(row["lead_paired"] for row in rows)
        print(f"The same within each round: {mean:.2f}x")
    for key in EXTREMES if rows else ():
        mean = statistics.geometric_mean(row[key] for row in rows)
        print(f"The same by each contender's {key.removeprefix('lead_')} launch: {mean:.2f}x")


def compare(settings: argparse.Namespace, folder: Path) -> Json:
    evcoll = Peer("evcoll", options=["--no-stock"], osu=settings.osu)
    job = launch(evcoll, settings, by_osu=False)  # tells the shape; its times are not used
    peers = own_library_peers(job, settings.only)
    for peer in peers:
        peer.osu = settings.osu
    peers += foreign_peers(job, settings, folder)

    # Of tuned's many algorithms only those go on that win a cell, and they start afresh.
    forced = [peer for peer in peers if peer.name.startswith("tuned")]
    heats = Contest(by_osu=False)
    if forced:
        say(f"trying {len(forced)} forced algorithms")
    heats.play_round(forced, settings)
    winners = {cell: heats.fastest(cell, {peer.name for peer in forced}) for cell in heats.times}
    for peer in forced:
        peer.collectives = {cell.collective for cell, name in winners.items() if name == peer.name}
    peers = [evcoll] + [peer for peer in peers if peer not in forced or peer.collectives]

    contests = {"evcoll": Contest(by_osu=False)}
    if settings.osu:
        contests["osu"] = Contest(by_osu=True)
    for number in range(settings.repeat):
        say(f"round {number + 1} of {settings.repeat}: " + ", ".join(peer.name for peer in peers))
        for contest in contests.values():
            contest.play_round(peers, settings)
    names = {peer.name for peer in peers}
    return {
        "format": "evcoll-peers",
        "version": 1,
        **{key: job[key] for key in ("setting", "description", "ranks", "nodes")},
        "results": {timer: contest.rows(names) for timer, contest in contests.items()},
        "failed": {
            name: why for c in (heats, *contests.values()) for name, why in c.failed.items()
        },
    }


def read_settings() -> argparse.Namespace:
    def folder(text: str) -> Path:
        if not Path(text).is_dir():
            raise argparse.ArgumentTypeError(f"there is no folder {text}")
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--evcoll", default="evcoll", metavar="FILE", help="the command, if not on the PATH")
    add("--installed", type=folder, metavar="DIR", help="holds openmpi5/, openmpi6/, mpich/, intel/")
    add("--only", default=",".join(GROUPS), metavar="LIST", help="of " + ", ".join(GROUPS))
    add("--ranks", type=int, metavar="N", help="instead of one on each core")
    add("--repeat", type=int, default=3, metavar="N", help="launches of each contender (3)")
    add("--osu", type=folder, metavar="DIR", help="also time with OSU, built for Open MPI")
    add("--osu-mpich", type=folder, metavar="DIR", help="OSU built for MPICH, and so for Intel")
    add("--json", action="store_true", help="print JSON, with every launch's figure")
    add("options", nargs="*", metavar="OPTION", help="for evcoll bench, after --")
    settings = parser.parse_args()
    # Each peer gets its own list of collectives.
    passed_on = argparse.ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
    passed_on.add_argument("--collective", action="append", default=[])
    _, settings.options = passed_on.parse_known_args(settings.options, settings)
    settings.only = settings.only.split(",")
    for name in set(settings.only) - set(GROUPS):
        parser.error(f"--only: there is no peer '{name}'; choose from {', '.join(GROUPS)}")
    if settings.repeat < 1:
        parser.error("--repeat must be at least 1")
    if shutil.which(settings.evcoll) is None:
        parser.error(f"there is no command {settings.evcoll}; give its path with --evcoll")
    return settings


def main() -> int:
    settings = read_settings()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="evcoll-peers-") as folder:
            report = compare(settings, Path(folder))
    except (LaunchError, subprocess.CalledProcessError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    if settings.json:
        print(json.dumps(report, indent=2))
    else:
        print(
            "{ranks} ranks on {nodes} host(s), {setting}. Default: {description}.".format(**report)
        )
        for timer, rows in report["results"].items():
            print_table("Timed by " + ("OSU" if timer == "osu" else "evcoll"), rows)
        if report["failed"]:
            print("\nFailed, so missing above: " + ", ".join(report["failed"]))
    return 1 if report["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
