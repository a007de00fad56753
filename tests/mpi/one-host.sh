#!/bin/bash
# Every case on one host.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"

# Without its single copy, Open MPI needs the sender of a large message to keep pushing.
check 5 --mca btl_vader_single_copy_mechanism none --mca smsc '^cma,xpmem,knem' "${cases[@]}" \
    "${values[@]}" "${timing[@]}" "${requests[@]}" "${communicators[@]}" \
    "${tags[@]}" unequal-counts untouched punctual starved signals windows-and-files random
! is_quick || exit 0

# Two ranks have paths of their own, and really run at the same time on any machine.
check 2 --mca mpi_yield_when_idle 0 "${cases[@]}" \
    "${values[@]}" "${timing[@]}" "${requests[@]}" placements scatter-with-room random
check 3 "${cases[@]}" spawn

if is_long; then
    check 8 "${cases[@]}" "${values[@]}" "${sample[@]}" placements
    check 17 "${cases[@]}" algorithms digits barrier
fi

# Without the report, as most jobs run: calls take a shorter path, and nothing stays in front of the
# program's waits. Each case still asks who served its calls.
MALLOC_PERTURB_=165 expect_status 0 on_host 2 "${cases[@]}" untouched sizes in-place counts ahead \
    completions outstanding persistent freed-early stock random
expect_notices 0
