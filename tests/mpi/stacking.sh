#!/bin/bash
# Other components above and below evcoll, some of which call back into the table of collectives.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
not_in_quick

# An in-place sum that ran twice would be wrong. This allreduce is a reduce and a bcast, and
# coll/sync puts barriers between calls, all of which come back to evcoll.
reentrant=(--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm 2)
# 6.0's coll/sync crashes at its first barrier, also without evcoll.
[ "${OMPI_VERSION%%.*}" -ge 6 ] ||
    reentrant+=(--mca coll_sync_barrier_before 2 --mca coll_sync_barrier_after 3)
shapes=(3)
! can_emulate || shapes+=(2x2)

for priority in 35 90; do
    check 3 "${reentrant[@]}" --mca coll_sync_priority "$priority" "${cases[@]}" --shares-calls \
        stock basics
    expect_served stock allreduce blocking
    expect_served 'evhan|evadapt' allreduce blocking
done

# han builds communicators of its own inside its first call, and evcoll serves those too.
for priority in 35 90; do
    check "${shapes[-1]}" --mca coll_han_priority "$priority" "${cases[@]}" --shares-calls \
        stock basics
done

# On uneven nodes han cannot serve a bcast, and 4.1's then calls the table again.
if can_emulate; then
    for priority in 35 90; do
        check 2,1 --mca coll_han_priority "$priority" "${cases[@]}" --shares-calls stock basics
    done

    # A rank without the plugins uses han, so the others must not go round it.
    for hosts in 2x2 3,1; do
        # shellcheck disable=SC2016 # for the ranks' shell
        launch "$hosts" --mca coll_han_priority 35 sh -c \
            '[ "$OMPI_COMM_WORLD_RANK" != 3 ] || export OMPI_MCA_coll=^evhan,evadapt; exec "$0"' \
            "$EVCOLL_BUILD/tests/program"
        expect_notices 1 'rank 3 has not loaded the plugins'
    done
fi
