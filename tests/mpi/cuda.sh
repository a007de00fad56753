#!/bin/bash
# Programs that use a real NVIDIA GPU: through CUDA's runtime, CuPy and PyTorch.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
[ "${EVCOLL_GPU:-0}" != 0 ] || skip "only with a real GPU (EVCOLL_GPU=1)"
need nvcc

# shellcheck disable=SC2153 # from tests/configured.sh
read -ra includes < <("$MPICC" --showme:incdirs)
read -ra libraries < <("$MPICC" --showme:libdirs)
nvcc -arch=native -DOMPI_SKIP_MPICXX "${includes[@]/#/-I}" "${libraries[@]/#/-L}" \
    "$EVCOLL_SOURCE/tests/mpi/gpu/program.cu" -lmpi -lcuda -o program
export LD_LIBRARY_PATH=${libraries[0]}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

usual=(plain managed pinned threads requests beside-kernel after-kernel forked)
check 3 ./program early "${usual[@]}" final-reset
check 2 -x OMPI_MCA_coll_evcoll_progress_thread=1 ./program late "${usual[@]}"
# Open MPI's own CUDA support does not survive these.
check 2 --mca opal_cuda_support 0 ./program late pool mapped mapped-host reset own-context

if python3 -c 'import cupy, mpi4py, torch'; then
    check 2 python3 "$EVCOLL_SOURCE/tests/mpi/gpu/tensors.py"
fi
