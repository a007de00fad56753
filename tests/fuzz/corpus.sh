# shellcheck shell=bash
# The fuzz target holds for its corpus, the kept tables and all their truncations.
# shellcheck source=tests/lib.sh
. "$EVCOLL_SOURCE/tests/lib.sh"

limited "$EVCOLL_BUILD/tests/fuzz/replay" "$EVCOLL_SOURCE"/tests/fuzz/corpus/* \
    "$EVCOLL_SOURCE"/tests/data/table-version-*.json
