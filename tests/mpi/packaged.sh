#!/bin/bash
# Debian's hpcc, ScaLAPACK tests and mpi4py, unchanged. Each checks its own answers.
# shellcheck source=tests/mpi/lib.sh
. "$EVCOLL_SOURCE/tests/mpi/lib.sh"
only_in_long
[ -z "$SANITIZER" ] || skip "these programs are not built for a sanitizer"
scalapack=(/usr/lib/*/scalapack/openmpi-tests)
[ -d "${scalapack[0]}" ] || skip "scalapack-mpi-test is not installed"
need hpcc
/usr/bin/python3 -c 'import mpi4py' || skip "python3-mpi4py is not installed"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

shapes=(4)
! can_emulate || shapes+=(2x2)
cp /usr/share/doc/hpcc/examples/_hpccinf.txt hpccinf.txt
cp "${scalapack[0]}"/*.dat .

for where in "${shapes[@]}"; do
    rm -f hpccoutf.txt
    check "$where" hpcc
    expect_match hpccoutf.txt '^Success=1'
    expect_match hpccoutf.txt '^MPIRandomAccess_Errors=0'
    expect_no_match hpccoutf.txt 'FAILED'

    # Each prints "N tests completed and passed", and the same of those that failed.
    # Not the Cholesky tests: xsllt hangs without evcoll too.
    for program in xdlu xzlu xdqr xdinv xdhrd xdtrd xdbrd; do
        check "$where" "${scalapack[0]}/$program" >/dev/null
        expect_match out '^ *[1-9][0-9]* tests completed and passed'
        expect_match out '^ *0 tests completed and failed'
        grep -H --label="$program" 'and passed' <out
    done

    check "$where" /usr/bin/python3 "$EVCOLL_SOURCE/tests/mpi/with_mpi4py.py"
    expect_served 'evhan|evadapt' allreduce nonblocking
done
