#!/bin/bash
# Machines that this one is not: hwloc's synthetic topologies, with ranks bound all over them.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
not_in_quick
unset HWLOC_COMPONENTS # hwloc ignores HWLOC_SYNTHETIC while this is set

# on_machine TOPOLOGY CASE... -- BINDING...: one rank for each list of processors.
on_machine() {
    local topology=$1 chosen=()
    shift
    while [ "$1" != -- ]; do
        chosen+=("$1")
        shift
    done
    shift
    # shellcheck disable=SC2016 # for each rank's own shell
    HWLOC_SYNTHETIC=$topology check $# \
        bash -c 'lists=($1); exec "${@:2}" --bind "${lists[OMPI_COMM_WORLD_RANK]}"' - "$*" \
        "${cases[@]}" --only evhan memory "${chosen[@]}"
}

# expect_levels REGEX: on every rank.
expect_levels() {
    expect_equal "$(grep -c '^memory:' out)" "$(grep -Ec "^memory:.*shared, $1 levels" out)"
}

large='package:2 numa:4 l3:6 core:8 pu:1' # 384 cores
# Two ranks in each of six caches, which are in four NUMA nodes and two packages; then scattered.
on_machine "$large" algorithms late bits -- 0 1 8 9 48 49 192 193 200 201 382 383
expect_levels 4
on_machine "$large" algorithms digits -- 0 192 48 383 1 193 49 382 8
expect_levels '[34]'
# Bound to a core, a cache, a NUMA node or a package, or not at all.
on_machine "$large" algorithms barrier -- 0 0-7 0-47 0-191 0-383 200 192-239 201

# Levels that tell no ranks apart collapse.
on_machine "$large" basics -- 0 1 2 3
expect_levels 1

if is_long; then
    # shellcheck disable=SC2046
    on_machine "$large" algorithms barrier -- $(seq 0 12 383)
    expect_levels '[34]'
fi
