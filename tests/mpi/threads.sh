#!/bin/bash
# MPI_THREAD_MULTIPLE, the progress thread, and the ways of waiting.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"

shapes=(3)
! can_emulate || shapes+=("2,1")
for where in "${shapes[@]}"; do
    check "$where" "${cases[@]}" --threads threads handed-over idup
    check "$where" --mca coll_evcoll_progress_thread 1 "${cases[@]}" --threads \
        background idup freed-early threads handed-over
done
! is_quick || exit 0

launch 2 --mca coll_evcoll_progress_thread 1 "${cases[@]}" basics
expect_served 'evhan|evadapt'
expect_notices 1 'MPI_THREAD_MULTIPLE|THREAD_LEVEL'

check "${shapes[-1]}" --mca coll_evcoll_wait sleep "${cases[@]}" late barrier starved progress
check 3 --mca coll_evcoll_wait yield "${cases[@]}" basics barrier starved
check 2 --mca coll_evcoll_wait spin "${cases[@]}" basics starved
