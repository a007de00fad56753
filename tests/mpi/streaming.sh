#!/bin/bash
# Buffers with holes, in place, and on a device. The device is a stand-in, unless EVCOLL_GPU=1.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"

# Open MPI must not use the stand-in, which has only what evcoll needs of a driver.
hidden=(--mca opal_cuda_support 0)
gpu=(-x "LD_LIBRARY_PATH=$EVCOLL_BUILD/tests/mpi/gpu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
of_standin=(device-of-host device-overlap device-failure)
reachable=()
[[ $OMPI_VERSION == 4.* ]] || reachable=("${gpu[@]}" "${hidden[@]}" "${cases[@]}" --accelerator device-overlap)
if [ "${EVCOLL_GPU:-0}" != 0 ]; then
    gpu=() of_standin=() reachable=()
    if "${MPIRUN%/*}/ompi_info" --parsable --param mpi all --level 9 |
        grep 'built_with_cuda_support:value:true' >/dev/null; then
        reachable=(--mca opal_cuda_support 1 "${cases[@]}")
    fi
fi
gpu+=("${hidden[@]}")

check 3 "${gpu[@]}" "${cases[@]}" ranges long-blocks devices device-reset "${of_standin[@]}"
if [ ${#reachable[@]} != 0 ]; then
    check 3 "${reachable[@]}" devices device-hand-over
    launch 3 "${reachable[@]}" keys-between-polls
    expect_notices 1 'info keys'
fi
! is_quick || exit 0

check 2 "${cases[@]}" bounded
check 2 "${gpu[@]}" "$EVCOLL_BUILD/bench/buffers/device" device bcast,iallreduce 64K
expect_match out '^iallreduce +64K .* evhan:'

# One rank has a runtime that evcoll cannot ask. Any library of that name will do.
cp "$EVCOLL_BUILD/tests/mpi/gpu/libcuda.so.1" libamdhip64.so.6
# shellcheck disable=SC2016 # for each rank's own shell
launch 2 sh -c '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export LD_PRELOAD="$0"; exec "$1"' \
    "$scratch/libamdhip64.so.6" "$EVCOLL_BUILD/tests/program"
expect_notices 1 'rank 1 uses HIP or SYCL'

# On two nodes of one rank, the built-in table leaves many calls to Open MPI, which would crash.
if can_emulate; then
    check 1,1 "${gpu[@]}" --mca coll_evcoll_network fast "${cases[@]}" devices
    expect_report 'any(.calls[]; .reason // "" | test("cannot reach device memory"))'
fi

if is_long; then
    check 2 "${gpu[@]}" "${cases[@]}" bounded-on-device bounded-when-huge
    check 5 "${gpu[@]}" "${cases[@]}" bounded bounded-on-device
    ! can_emulate || check 2,1,2 "${gpu[@]}" "${cases[@]}" long-blocks devices bounded
fi
