#!/bin/bash
# A container's /dev/shm: small, full or read-only, and a job that is killed.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
not_in_quick
need unshare mount fallocate
if [ "${1:-}" != inside ]; then
    unshare --map-root-user --mount true || skip "mount namespaces are not allowed here"
    unshare --map-root-user --mount bash "$EVCOLL_SOURCE/tests/mpi/containers.sh" inside
    exit
fi

used_kib() {
    df --output=used /dev/shm | tail -n 1
}

# Open MPI's own shared memory is there too, as it would be.
mount -t tmpfs -o size=64m tmpfs /dev/shm
check 3 "${cases[@]}" memory budget
expect_no_match out 'memory:.*none'

# Open MPI's is elsewhere from here on, so whatever is in /dev/shm is evcoll's.
export OMPI_MCA_btl_vader_backing_directory=$TMPDIR OMPI_MCA_btl_sm_backing_directory=$TMPDIR
mount -t tmpfs -o size=64m tmpfs /dev/shm
empty=$(used_kib)
limited evcoll run "$MPIRUN" -np 3 "${cases[@]}" killed >out 2>err && fail "the job survived"
expect_match out '^killed: with shared memory'
expect_equal "$(ls -A /dev/shm)" ''
expect_equal "$(used_kib)" "$empty"

expect_messages_instead() {
    expect_served evhan
    expect_no_match out 'memory:.*shared'
    expect_notices 1 "$1"
}

mount -t tmpfs -o size=4k tmpfs /dev/shm
launch 3 "${cases[@]}" memory algorithms
expect_messages_instead '/dev/shm.*No space left'

mount -t tmpfs -o size=8m tmpfs /dev/shm
fallocate --length 8m /dev/shm/full
launch 3 "${cases[@]}" memory basics
expect_messages_instead '/dev/shm.*No space left'

mount -t tmpfs -o ro tmpfs /dev/shm
launch 3 "${cases[@]}" memory
expect_messages_instead '/dev/shm.*Read-only'

# The notice's own advice works.
mkdir 'other place'
mount -t tmpfs tmpfs 'other place'
check 3 --mca coll_evcoll_shared_memory_directory "$scratch/other place" "${cases[@]}" memory
expect_no_match out 'memory:.*none'
umount 'other place'

# One host of two has no room, and both go without.
if can_emulate; then
    # shellcheck disable=SC2016
    launch 2x2 sh -c '[ "$(hostname)" = host0 ] || mount -o remount,size=4k /dev/shm
        exec "$@"' - "${cases[@]}" --only evhan memory algorithms bits
    expect_messages_instead 'rank [23] cannot have shared memory'
fi
