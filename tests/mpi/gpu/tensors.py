"""Collectives on CuPy's arrays and PyTorch's tensors, through mpi4py."""
import cupy
import torch
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, ranks = comm.rank, comm.size

for arange, wait in (
    (lambda count: cupy.arange(count, dtype=cupy.int64), cupy.cuda.runtime.deviceSynchronize),
    (lambda count: torch.arange(count, device="cuda"), torch.cuda.synchronize),
):
    for count in (1, 1000, 600001):
        mine, result = arange(count) + rank, arange(count)
        sums = arange(count) * ranks + ranks * (ranks - 1) // 2
        wait()
        comm.Allreduce(mine, result)
        assert (result == sums).all()
        comm.Iallreduce(MPI.IN_PLACE, mine).Wait()
        assert (mine == sums).all()

        own, gathered = arange(count) + rank * count, arange(count * ranks) * 0
        wait()
        comm.Allgather(own, gathered)
        assert (gathered == arange(count * ranks)).all()
        comm.Bcast(own, ranks - 1)
        assert (own == arange(count) + (ranks - 1) * count).all()

        blocks = rank * ranks + arange(count * ranks) // count
        wait()
        comm.Alltoall(blocks, gathered)
        assert (gathered == arange(count * ranks) // count * ranks + rank).all()
