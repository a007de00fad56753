# shellcheck shell=bash
# Programs in C, C++ and Fortran build against the installed <evcoll/shared.h>, as its manual page
# says, and run with and without the plugins. EVCOLL_OTHER_MPI may name the bin folder of another
# MPI library, such as MPICH, to try that too.
. "$EVCOLL_SOURCE/tests/lib.sh"
need pkg-config
[ -z "$SANITIZER" ] || skip "these programs are built without the sanitizer"

expect_status 0 env -u MAKEFLAGS -u MFLAGS make --silent -C "$EVCOLL_BUILD" DESTDIR="$scratch/stage" \
    install-pkgincludeHEADERS install-pkgconfigDATA install-man3 install-dist_examplesDATA
PKG_CONFIG_PATH=$(find "$scratch/stage" -name pkgconfig)
export PKG_CONFIG_PATH
examples=$(find stage -name examples)
read -ra flags < <(pkg-config --cflags --libs evcoll)
read -ra fortran < <(pkg-config --variable=fortran evcoll)
strict=(-Wall -Wextra -Wshadow -pedantic -Werror)

for name in $(grep -Eoh '(evcoll_shared_[a-z]+|EVCOLL_[A-Z_]+ =)' "$EVCOLL_SOURCE/include/evcoll/shared.h" |
    grep -v -e inline -e '^=' | tr -d =); do
    expect_match "$(find stage -name evcoll_shared.3)" "$name"
done

# expect_tables KIND LAUNCH...
expect_tables() {
    expect_status 0 "${@:2}"
    expect_equal "$(grep -c "^rank [01]: 0 wrong entries in a $1 table" out)" 2
}

# build_and_run MPICC KIND LAUNCH...
build_and_run() {
    local mpicc=$1 kind=$2 mpicxx=${1/%mpicc/mpicxx} mpifort=${1/%mpicc/mpifort}
    shift 2
    expect_status 0 "$mpicc" -std=c99 "${strict[@]}" "$examples/lookup_table.c" "${flags[@]}" -o in-c
    expect_tables "$kind" "$@" ./in-c
    if [ "$mpicxx" != "$mpicc" ] && "$mpicxx" --version >/dev/null 2>&1; then
        expect_status 0 "$mpicxx" -std=c++11 -DOMPI_SKIP_MPICXX "${strict[@]}" -x c++ \
            "$examples/lookup_table.c" -x none "${flags[@]}" -o in-c++
        expect_tables "$kind" "$@" ./in-c++
    fi
    if [ "$mpifort" != "$mpicc" ] && "$mpifort" --version >/dev/null 2>&1; then
        expect_status 0 "$mpifort" "${fortran[@]}" "$examples/lookup_table.f90" "${flags[@]}" -o in-fortran
        expect_tables "$kind" "$@" ./in-fortran
        expect_status 0 "$mpifort" "${fortran[@]}" "$EVCOLL_SOURCE/tests/cli/shared_subject.f90" \
            "${flags[@]}" -o subject
        expect_status 0 "$@" ./subject
    fi
}

# shellcheck disable=SC2153 # from tests/configured.sh
build_and_run "$MPICC" shared on_host 2
expect_tables private limited "$MPIRUN" -np 2 --mca coll ^evhan,evadapt ./in-c

if [ -n "${EVCOLL_OTHER_MPI:-}" ]; then
    other=(limited env LD_LIBRARY_PATH="$EVCOLL_OTHER_MPI/../lib" "$EVCOLL_OTHER_MPI/mpiexec" -n 2)
    build_and_run "$EVCOLL_OTHER_MPI/mpicc" private "${other[@]}"
    expect_status 0 "$EVCOLL_OTHER_MPI/mpicc" -D_GNU_SOURCE -pthread \
        -I"$EVCOLL_SOURCE" "$EVCOLL_SOURCE"/tests/mpi/sharing/*.c "${flags[@]}" -o cases
    expect_status 0 "${other[@]}" ./cases private values order layouts copy-on-write errors
fi
