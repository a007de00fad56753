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

# expect_priority COMPONENT PRIORITY MPIRUN_ARGUMENT...: what it tells Open MPI.
expect_priority() {
    expect_status 0 on_host 2 --mca coll_base_verbose 10 "${@:3}" "$EVCOLL_BUILD/tests/program"
    expect_match err "component available: $1, priority: $2\$"
}

# Built for GPUs, Open MPI stages device buffers at 78. evcoll passes that, but nobody else.
stager=$("${MPIRUN%/*}/ompi_info" --parsable | sed -En 's/^mca:coll:(cuda|accelerator):.*api.*/\1/p')
if [ -n "$stager" ]; then
    expect_priority evhan 79
    expect_priority evadapt 79 --mca coll_evadapt_priority 50
    expect_priority evhan 45 --mca coll_tuned_priority 50
    expect_priority evhan 45 --mca coll_sync_barrier_before 1000
    expect_priority evhan 45 --mca "coll_${stager}_priority" 60
fi
