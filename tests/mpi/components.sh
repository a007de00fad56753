#!/bin/bash
# Each component alone, with the fewest companions that Open MPI accepts.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
not_in_quick

shapes=(3)
! can_emulate || shapes+=("2,1,2")
for component in evadapt evhan; do
    for where in "${shapes[@]}"; do
        chosen=("${sample[@]}" digits idup completions)
        ! is_long || chosen+=("${values[@]}" barrier ahead first-call persistent tags synchronous)
        check "$where" --mca coll "$component,basic,libnbc,self" "${cases[@]}" "${chosen[@]}"
        expect_report "all(.calls[]; .choice | test(\"^($component:|stock$)\"))"
    done
done
