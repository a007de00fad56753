#!/bin/bash
# Failing messages and allocations, and refused system calls.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"

shapes=(3)
! can_emulate || shapes+=("2,1,2")
for where in "${shapes[@]}"; do
    launch "$where" "${cases[@]}" refusals failing-posts failing-allocations
    expect_served evhan
    expect_notices 1 'shared memory'
done
