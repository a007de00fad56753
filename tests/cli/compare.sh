# shellcheck shell=bash
# evcoll compare: its verdicts on a made-up job whose times are known, and both sides of a real one.
. "$EVCOLL_SOURCE/tests/lib.sh"
need jq

# job WITHOUT WITH [FAILING RUN]: takes those seconds, and notes its side and its input.
cat >job <<'SCRIPT'
#!/bin/bash
side=with seconds=$2
[ -z "${OMPI_MCA_ompi_coll_evhan_priority:-}" ] || side=without seconds=$1
echo "$side $(cat)" >>runs
[ "$(wc -l <runs)" != "${3:-}" ] || { echo "the disk is full" && exit 3; }
[ "$OMPI_MCA_ompi_coll_evcoll_report" != 0 ] || exec sleep "$seconds"
echo "{\"status\": \"${STATUS:-active}\", \"wall_seconds\": 1, \"job_seconds\": $seconds, \"calls\": [
    {\"collective\": \"barrier\", \"job_seconds\": 0.001},
    {\"collective\": \"bcast\", \"job_seconds\": 1, \"choice\": \"stock\"},
    {\"collective\": \"bcast\", \"job_seconds\": $seconds}]}" >"$OMPI_MCA_ompi_coll_evcoll_report"
SCRIPT
chmod +x job

echo deck >input
expect_status 0 evcoll compare --json -- ./job 0.25 0 <input
expect_match err '^evcoll compare runs your job 14 times'
expect_match err '^run 14 of 14'
expect_equal "$(jq -c '[.verdict, .speedup.low > 1, (.stock.runs | length), .collectives[0]]' out |
    sed 's/\.0}/}/')" '["faster",true,6,{"collective":"bcast","stock":1.25,"evcoll":1}]'
expect_equal "$(sed -n '3,6p' runs | paste -sd,)" "with deck,without deck,without deck,with deck"
expect_status 0 evcoll compare -- ./job 0 0.25 </dev/null
expect_match out '^Verdict: slower\.'
expect_match out '^In calls that evcoll served +0\.001 s +0\.251 s'
expect_match out '^  bcast +1\.000 s +1\.250 s'

# Which side is slow changes from pair to pair.
# shellcheck disable=SC2016
expect_status 0 evcoll compare -- sh -c 'test -e slow && rm slow && exec ./job 0.2 0.2
    touch slow && exec ./job 0 0' </dev/null
expect_match out '^Verdict: no measurable difference\.'

# Much longer, but only by 10 ms.
expect_status 0 evcoll compare -- ./job 0.005 0.015 </dev/null
expect_match out '^Verdict: no measurable difference\.'

expect_status 0 evcoll compare --runs 1 -- ./job 0 0 < <(echo lost)
expect_match err 'It gets no input'
expect_match out '^Verdict: too few runs'
STATUS='inactive: why' expect_status 1 evcoll compare -- ./job 0 0 </dev/null
expect_match err 'nothing to compare.*inactive: why'
expect_status 1 evcoll compare -- true
expect_match err 'left no report'
expect_status 1 evcoll compare -- no-such-launcher
expect_match err "cannot run 'no-such-launcher'"
expect_equal "$(echo evcoll-compare.*)" 'evcoll-compare.*'

rm runs
expect_status 1 evcoll compare -- ./job 0 0 4 </dev/null
expect_match err '^the disk is full$'
expect_match err 'run 4, without evcoll, failed.*status 3'
expect_match evcoll-compare.*/output 'the disk is full'
expect_equal "$(wc -l <runs) $(cat out)" "4 "

# The job's own options must not put evcoll on both sides.
# shellcheck disable=SC2016
expect_status 0 evcoll compare --runs 1 --json -- sh -c '"$@" 2>&1 | grep -c "^evcoll: .*evhan:" >>served; true' \
    sh "$MPIRUN" -np 2 --mca coll_evhan_priority 95 --mca coll_evcoll_verbose 1 \
    --mca coll_evcoll_report mine.json "$EVCOLL_BUILD/tests/program"
expect_equal "$(paste -sd, served)" 3,0,3,0
expect_equal "$(jq -c '[.collectives[] | select(.stock > 0 and .evcoll > 0).collective] | sort' out)" \
    '["allreduce","barrier","bcast"]'
expect_equal "$(jq -c '[.stock, .evcoll | .report.job_served_seconds > 0]' out)" '[false,true]'
