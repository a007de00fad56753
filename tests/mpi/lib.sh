# shellcheck shell=bash
# Sourced first by the tests in this folder, in place of tests/lib.sh.
#
#   EVCOLL_QUICK=1    a subset, for slow builds
#   EVCOLL_LONG=1     more and larger calls and shapes, and the packaged programs
#   EVCOLL_SEED=N     other draws
# shellcheck source=tests/lib.sh
. "$EVCOLL_SOURCE/tests/lib.sh"
need jq

cases=("$EVCOLL_BUILD/tests/mpi/run-cases" --seed "${EVCOLL_SEED:-1}")
if is_long; then
    cases+=(--long)
    time_limit=${EVCOLL_TEST_TIMEOUT:-1800}
fi

# Cases for any job, by what they try.
# shellcheck disable=SC2034
{
    values=(edges sizes repeats in-place unused-buffer mixed-types forms padded overlapping
        recycled-handles read-only operations parameterised handed-over-sums overflow digits bits
        counts extreme-counts spare-room)
    timing=(late late-at-set-up barrier ahead unneeded)
    requests=(completions outstanding overlap first-call idup tags persistent freed-early progress
        brief-start typed-on-a-graph)
    communicators=(few-ranks constructors intercommunicators callbacks stock assertions
        file-views)
    tags=(narrow-tags tag-counter tags-return tags-run-out)
    # A little of each kind, for launches that are about their surroundings.
    sample=(algorithms late random)
}

# Spawned jobs talk over TCP even on one host.
loopback=(--mca btl_tcp_if_include lo)

is_quick() {
    [ "${EVCOLL_QUICK:-0}" != 0 ]
}

not_in_quick() {
    ! is_quick || skip "not in the quick subset"
}

# Open MPI 4.1.1's shared-memory transport hangs between different host names, also without evcoll.
can_rename_hosts() {
    [[ $OMPI_VERSION != 4.1.[01] ]] &&
        unshare --uts sh -c 'echo node >/proc/sys/kernel/hostname' 2>/dev/null
}

only_in_long() {
    is_long || skip "only in the long mode (EVCOLL_LONG=1)"
}

# launch WHERE MPIRUN_ARGUMENT...: WHERE is a number of ranks on this host, or emulated hosts (2x2,
# or 3,2,1). The job must succeed; it leaves out, err and report.json. Freed memory is overwritten,
# so that using it shows without a sanitizer too.
launch() {
    local where=$1 start=(on_host "$1" "${loopback[@]}")
    shift
    [[ $where != *[x,]* ]] || start=(on_hosts "$where")
    echo "== $where: $*"
    rm -f report.json
    MALLOC_PERTURB_=165 expect_status 0 "${start[@]}" -x MALLOC_PERTURB_ \
        --mca coll_evcoll_report "$scratch/report.json" "$@"
    cat out err
}

# expect_report FILTER: true of the report, in jq's language.
expect_report() {
    jq -e "$1" report.json >/dev/null || fail "the report does not satisfy $1: $(cat report.json)"
}

# expect_served CHOICE [COLLECTIVE [MODE]]: the report has calls that match these patterns.
expect_served() {
    expect_report "any(.calls[]; .calls > 0 and (.choice | test(\"^($1)\"))
        and (.collective | test(\"^(${2:-.*})$\")) and (.mode | test(\"^(${3:-.*})$\")))"
}

# expect_notices COUNT [REGEX]: what evcoll said to the user.
expect_notices() {
    grep '^evcoll: ' err >notices || true
    [ "$(wc -l <notices)" = "$1" ] || fail "expected $1 notices, not: $(cat notices)"
    [ $# = 1 ] || expect_match notices "$2"
}

# check WHERE MPIRUN_ARGUMENT...: a launch that evcoll serves without a word.
check() {
    launch "$@"
    expect_served 'evhan|evadapt'
    expect_notices 0
}

# table FILE RULE...: writes a decision table.
table() {
    local file=$1 IFS=,
    shift
    echo "{\"version\": 1, \"rules\": [$*]}" >"$file"
}
