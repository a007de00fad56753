#!/bin/bash
# A program that uses MPI 4's sessions in place of MPI_Init, or after it.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
not_in_quick
[ "${OMPI_VERSION%%.*}" -ge 5 ] || skip "Open MPI $OMPI_VERSION has no sessions"

launch 5 "$EVCOLL_BUILD/tests/mpi/sessions"
expect_equal "$(grep -c '^served by evhan' out)" 5
expect_notices 0

# A library's session may bring threads into a program that has initialised MPI without them.
expect_status 0 on_host 2 "${loopback[@]}" "$EVCOLL_BUILD/tests/mpi/sessions" after-init
expect_equal "$(grep -c '^served by evhan' out)" 2
