# shellcheck shell=bash
# bench/programs/table.py: its checks on made-up runs, and the two programs whose packages are small.
. "$EVCOLL_SOURCE/tests/lib.sh"
need python3 jq
[ -z "$SANITIZER" ] || skip "these programs are not built for a sanitizer"
[ "$(nproc)" -ge 2 ] || skip "the set-ups need two cores"
export MPICC MPIRUN

table() {
    limited python3 "$EVCOLL_SOURCE/bench/programs/table.py" --runs 1 --scale 0.02 "$@"
}

expect_status 2 table --programs lammps,nothing
expect_match err "'nothing' is none of lammps, "

# The packages are built for Debian's Open MPI.
[ "$(realpath "$(command -v "$MPIRUN")")" = "$(realpath /usr/bin/mpirun)" ] || skip "another Open MPI"
/usr/bin/python3 -c 'import mpi4py, numpy' || skip "python3-mpi4py or python3-numpy is not installed"
[ -e /usr/include/fftw3-mpi.h ] || skip "libfftw3-mpi-dev is not installed"

# Python loads Open MPI with dlopen, and the plugins must still recognise it.
expect_status 0 table --programs fftw,training --setups pair --keep kept
for program in fftw training; do
    expect_match out "^\| $program \| pair (\| [0-9.]+ s \| [0-9]+% ){2}\| [1-9][0-9]+% \| .* too few runs"
done
expect_equal "$(jq '.answer[0] | . > 0 and . < 3' kept/training-pair/result.json)" true
mv out first
MPIRUN=false expect_status 0 table --programs fftw,training --setups pair --keep kept
cmp first out

# A launcher whose jobs report $STATUS, and whose fourth prints $LAST.
cat >launcher <<'SCRIPT'
#!/bin/bash
[ "$OMPI_MCA_ompi_coll_evcoll_report" = 0 ] ||
    echo "{\"status\": \"${STATUS:-active}\", \"wall_seconds\": 2, \"job_seconds\": 1}" \
        >"$OMPI_MCA_ompi_coll_evcoll_report"
outputs=(output.*)
[ ${#outputs[@]} != 4 ] || exec echo "$LAST"
echo "models agree: True, loss fell: True, last loss: 0.5"
SCRIPT
chmod +x launcher

# made_up STATUS LAST
made_up() {
    LAST=$2 MPIRUN=$PWD/launcher expect_status "$1" table --programs training --setups crowd
}

made_up 0 "models agree: True, loss fell: True, last loss: 0.5001"
expect_match out '^\| training \| crowd \| [0-9.]+ s \| 50% '
made_up 1 "models agree: True, loss fell: True, last loss: 0.6"
expect_match err 'training on crowd: wrong answer: .* has \[0\.[56]\], and .* has \[0\.[56]\]'
expect_no_match out training
made_up 1 "models agree: False, loss fell: True, last loss: 0.5"
expect_match err "lacks 'models agree: True'"
STATUS='outranked' made_up 1 ""
expect_match err "status was 'outranked'"
