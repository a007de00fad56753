# shellcheck shell=bash
# Sourced first by every shell test. The test then runs in an empty folder, $scratch, which is
# removed afterwards; any command that fails ends it; and evcoll is the one in the build tree.
#
# To run one by hand: EVCOLL_SOURCE=. EVCOLL_BUILD=build bash tests/cli/run.sh
set -euo pipefail

EVCOLL_SOURCE=$(realpath "${EVCOLL_SOURCE:?}")
EVCOLL_BUILD=$(realpath "${EVCOLL_BUILD:?}")
# Sets MPIRUN, MPICC, OMPI_VERSION and SANITIZER.
# shellcheck source=/dev/null
. "$EVCOLL_BUILD/tests/configured.sh"
export EVCOLL_SOURCE EVCOLL_BUILD PATH="$EVCOLL_BUILD:$PATH"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Tests start more ranks than there are cores, and run side by side. The names are 4.1's and 5.0's.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_mpi_yield_when_idle=1
# The v6.0.x branch numbers its fast boxes' messages outside their lock, so threads that send hang.
[[ $OMPI_VERSION != 6.* ]] || export OMPI_MCA_btl_sm_fbox_max=0
# No test needs PCI devices, and looking for them is a third of a launch on a virtual machine.
export HWLOC_COMPONENTS=-pci,-linuxio
# Open MPI leaks, so ranks cannot be checked for leaks; the unit and model tests are.
export ASAN_OPTIONS=${ASAN_OPTIONS:-detect_leaks=0}

scratch=$(mktemp -d "${TMPDIR:-/tmp}/evcoll-test.XXXXXX")
trap 'cd /; rm -rf "$scratch"' EXIT
trap 'echo "FAIL: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"
# Open MPI 4.1's mpiruns race to create and remove a session folder that they share.
mkdir .tmp
export TMPDIR=$scratch/.tmp

fail() {
    echo "FAIL: ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

skip() {
    echo "SKIP: $*"
    exit 77
}

is_long() {
    [ "${EVCOLL_LONG:-0}" != 0 ]
}

# need PROGRAM...: skips the test if one is missing.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# Says why not, if hosts cannot be emulated. Any other trouble with them is a failure.
can_emulate() {
    local status=0
    limited evcoll run --emulate 1x1 true || status=$?
    [ "$status" = 0 ] || [ "$status" = 77 ] || fail "emulation failed with status $status"
    [ "$status" = 0 ]
}

need_emulation() {
    can_emulate || skip "hosts cannot be emulated here"
}

# limited COMMAND...: ends it after $time_limit seconds, with status 124.
time_limit=${EVCOLL_TEST_TIMEOUT:-120}
limited() {
    timeout --kill-after=10 "$time_limit" "$@"
}

# on_host RANKS ARGUMENT...: mpirun with the plugins, on this host.
on_host() {
    limited evcoll run "$MPIRUN" -np "$@"
}

# on_hosts HOSTS ARGUMENT...: the same on emulated hosts (4x4, or 3,2,1) with unshaped links.
on_hosts() {
    limited evcoll run --emulate "$1" --rate unlimited "$MPIRUN" "${@:2}"
}

# expect_status STATUS COMMAND...: runs a program, within the time limit, or one of the functions
# above. Its output is left in the files out and err.
expect_status() {
    local expected=$1 status=0
    shift
    declare -F "$1" >/dev/null || set -- limited "$@"
    "$@" >out 2>err || status=$?
    [ "$status" = "$expected" ] && return
    cat out err >&2
    fail "status $status instead of $expected from: $*"
}

# expect_match FILE REGEX and expect_no_match FILE REGEX: extended regular expressions.
expect_match() {
    grep -Eq -- "$2" "$1" || fail "nothing matches '$2' in $1:"$'\n'"$(cat "$1")"
}

expect_no_match() {
    [ -f "$1" ] || fail "there is no file $1"
    ! grep -E -- "$2" "$1" >&2 || fail "the lines above, in $1, match '$2'"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1' instead of '$2'"
}
