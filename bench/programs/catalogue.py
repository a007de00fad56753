"""The programs: how to prepare each one's input, start it, and read its answer."""

from __future__ import annotations

import math
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
# Debian's, which is the one that has Debian's mpi4py.
PYTHON = "/usr/bin/python3"


class Unusable(Exception):
    """A cell has no figure: its program is missing, failed, or gave a wrong answer."""


class Work(NamedTuple):
    folder: Path
    ranks: int
    scale: float

    def size(self, on_2: int, on_8: int, on_16: int) -> str:
        """A run is to take a few seconds, and more ranks on the same two cores are slower."""
        return str(max(2, round({2: on_2, 8: on_8, 16: on_16}[self.ranks] * self.scale)))


class Program(NamedTuple):
    packages: str  # Debian's
    prepare: Callable[[Work], list[str]]  # returns what each rank runs
    # The output must match all of these. What their groups catch must be the same in every run,
    # to within a relative `tolerance`, since sums may be added up in another order.
    answer: tuple[str, ...]
    tolerance: float = 0
    output_file: str = ""  # if it writes its results there


def installed(pattern: str) -> Path:
    """The file under /usr/share."""
    for path in sorted(Path("/usr/share").glob(pattern)):
        return path
    raise FileNotFoundError(f"/usr/share/{pattern} is missing")


def on_path(program: str) -> str:
    if not shutil.which(program):
        raise FileNotFoundError(f"{program} is not on PATH")
    return program


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise OSError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def build(work: Work, source: Path, *flags: str) -> str:
    program = str(work.folder / source.stem)
    output_of(os.environ.get("MPICC", "mpicc"), "-O2", str(source), "-o", program, *flags, "-lm")
    return program


def lammps(work: Work) -> list[str]:
    example = installed("lammps/examples/peptide")
    shutil.copy(example / "data.peptide", work.folder)
    deck = (example / "in.peptide").read_text()
    deck = re.sub(r"(?m)^run\s.*", f"run {work.size(300, 200, 100)}", deck)
    (work.folder / "in.peptide").write_text(deck)
    return [on_path("lmp"), "-in", "in.peptide", "-log", "none"]


def hpcc(work: Work) -> list[str]:
    rows = max(n for n in range(1, math.isqrt(work.ranks) + 1) if work.ranks % n == 0)
    deck = installed("doc/hpcc/examples/_hpccinf.txt").read_text()
    deck = re.sub(r"(?m)^\d+(?= +Ns$)", work.size(2500, 720, 320), deck)
    deck = re.sub(r"(?m)^\d+(?= +Ps$)", str(rows), deck)
    deck = re.sub(r"(?m)^\d+(?= +Qs$)", str(work.ranks // rows), deck)
    (work.folder / "hpccinf.txt").write_text(deck)
    return [on_path("hpcc")]


def fftw(work: Work) -> list[str]:
    program = build(work, HERE / "heat.c", "-lfftw3_mpi", "-lfftw3")
    return [program, "128", work.size(150, 100, 20)]


def petsc(work: Work) -> list[str]:
    source = installed("petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex2.c")
    program = build(work, source, *output_of("pkg-config", "--cflags", "--libs", "petsc").split())
    edge = work.size(700, 700, 500)
    return [program, "-m", edge, "-n", edge,
            *"-ksp_type cg -pc_type jacobi -ksp_converged_reason".split()]


def espresso(work: Work) -> list[str]:
    potential = installed("espresso/pseudo/Si.pz-vbc.UPF")
    grid = " ".join(3 * [work.size(6, 4, 2)])
    deck = (HERE / "silicon.in").read_text().replace("2 2 2 1 1 1", f"{grid} 1 1 1")
    (work.folder / "silicon.in").write_text(deck)
    return ["-x", f"ESPRESSO_PSEUDO={potential.parent}", on_path("pw.x"), "-in", "silicon.in"]


def training(work: Work) -> list[str]:
    output_of(PYTHON, "-c", "import mpi4py, numpy")
    return [PYTHON, str(HERE / "train.py"), work.size(2000, 300, 50)]


PROGRAMS = {
    "lammps": Program(
        "lammps lammps-examples", lammps,
        (r"(?s).*TotEng += +(\S+) +KinEng += +(\S+).*Loop time",), 1e-6),
    "hpcc": Program(
        "hpcc", hpcc,
        # RandomAccess loses a few updates on stock too. Its rules allow 1%, and this 0.1%.
        (r"(?m)^MPIRandomAccess_ErrorsFraction=(?:0|0\.000\d+|\S+e-\d+)$",
         r"(?m)^Success=1$", r"(?m)^PTRANS_residual=0$",
         r"(?m)^MPIFFT_maxErr=\S+e-1[3-9]$", r"(?m)^HPL_Xnorm1=(\S+)"), 1e-5, "hpccoutf.txt"),
    "fftw": Program("libfftw3-mpi-dev", fftw, (r"wrong points: 0\n",)),
    "petsc": Program(
        "libpetsc-real-dev libpetsc3.18-dev-examples pkg-config", petsc,
        ("Linear solve converged", r"Norm of error (\S+) iterations (\d+)"), 1e-2),
    "espresso": Program(
        "quantum-espresso quantum-espresso-data", espresso,
        ("convergence has been achieved", r"! +total energy += +(\S+) Ry"), 1e-8),
    "training": Program(
        "python3-mpi4py python3-numpy libopenblas0-serial", training,
        ("models agree: True", "loss fell: True", r"last loss: (\S+)"), 1e-2),
}


def check_answers(program: Program, outputs: list[Path]) -> list[float]:
    """Returns the figures on which all the runs agree."""
    first: list[float] = []
    for output in outputs:
        text = output.read_text(errors="replace")
        figures = []
        for pattern in program.answer:
            match = re.search(pattern, text)
            if not match:
                raise Unusable(f"wrong answer: {output} lacks '{pattern}'")
            figures += [float(figure) for figure in match.groups()]
        first = first or figures
        if not all(math.isclose(a, b, rel_tol=program.tolerance) for a, b in zip(first, figures)):
            raise Unusable(f"wrong answer: {output} has {figures}, and {outputs[0]} has {first}")
    return first
