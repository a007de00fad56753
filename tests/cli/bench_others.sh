#!/bin/bash
# What else does timing: the OSU driver, the simulator's glue, the peer comparison and the examples.
# shellcheck source=tests/lib.sh
. "$EVCOLL_SOURCE/tests/lib.sh"
need jq

# A stand-in for osu_bcast. It prints as OSU does, and makes no MPI call that evcoll could serve.
mkdir -p 'my osu/collective'
cat >'my osu/collective/osu_bcast' <<'END'
#!/bin/sh
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0
echo "$*" >>arguments
[ -z "${SERVED:-}" ] || [ "$4" != -c ] ||
    echo '{"calls": [{"collective": "bcast", "mode": "blocking", "choice": "evhan:chain",
        "min_bytes": 8, "max_bytes": 32, "calls": 3}]}' >"$OMPI_MCA_coll_evcoll_report"
echo '# Size  Avg Latency(us)  Min Latency(us)  Max Latency(us)  Iterations'
for size in 8 16 32; do
    echo "$size  $size.50  1.00  99.00  1000  ${VERDICT:-}"
done
END
chmod +x 'my osu/collective/osu_bcast'
osu=(evcoll bench --osu 'my osu' --ranks 2 --budget 0 --size '8,32')

expect_status 0 "${osu[@]}" --collective bcast --no-evcoll --json
expect_equal "$(cat arguments)" '-f -m 8:32'
expect_equal "$(jq -c '[.timed_by, .results[].stock_us, .results[0].stock.max_us]' out)" '["osu",8.5,32.5,99]'
expect_status 1 "${osu[@]}" --collective reduce
expect_match err 'no osu_reduce in my osu'
# OSU has no scan, and counts a reduce-scatter's whole input.
cp 'my osu/collective/osu_bcast' 'my osu/collective/osu_reduce_scatter'
expect_status 0 "${osu[@]/8,32/8,16}" --collective scan,reduce_scatter --no-evcoll --json
expect_equal "$(jq -c '[.results[] | .stock_us // .stock.note[:10]]' out)" \
    '["OSU has no","OSU has no",16.5,32.5]'
VERDICT=Fail expect_status 1 "${osu[@]}" --collective bcast
expect_match err 'failed its validation at 8 bytes'
VERDICT=Pass expect_status 1 "${osu[@]}" --collective bcast
expect_match err 'no report shows that evcoll served'
rm arguments
SERVED=1 VERDICT=Pass expect_status 0 "${osu[@]}" --collective bcast --json
expect_equal "$(uniq -c arguments | xargs)" '1 -f -m 8:32 -c -i 1 -x 0 6 -f -m 8:32'
expect_equal "$(jq -c '.results[1] | [.speedup, .stock.samples, .evcoll.algorithm]' out)" \
    '[1,3,"evhan:chain"]'
expect_equal "$(find . -name '.evcoll-osu-*')" ''
# The report that proves it goes to a new folder, not to where the user's own setting points.
echo mine >report.json
SERVED=1 VERDICT=Pass OMPI_MCA_coll_evcoll_report=$PWD/report.json \
    expect_status 0 "${osu[@]}" --collective bcast
expect_equal "$(cat report.json)" mine

if [ -x "$EVCOLL_BUILD/libexec/evcoll-simulator" ]; then
    expect_status 0 evcoll bench --simulate 3x2 --rate 1gbit --collective bcast --size 1M --json \
        --skew node=1:50ms --algorithm evadapt:chain
    expect_equal "$(jq -c '[.setting, .ranks, (.results[0] | (.floor_us | round),
        .evcoll.span_us > 50000, .stock_us > 0, .choices[0].algorithm[:13])]' out)" \
        '["simulated",6,8389,true,true,"evadapt:chain"]'
    expect_status 0 evcoll bench --simulate 2x1 --collective barrier
    expect_match out '^Simulated'
fi

# answer RANKS PROGRAM ARGUMENT...: its checksum with evcoll.
answer() {
    expect_status 0 on_host "$1" "$EVCOLL_BUILD/bench/examples/$2" "${@:3}"
    expect_match out '^communication +[0-9]+%'
    sed -n 's/^checksum *//p' out
}

# The sum of distances is that which Dijkstra's algorithm finds in the same graph.
expect_equal "$(answer 3 shortest_paths 100 11)" 22940557
expect_equal "$(answer 3 gradient_descent 32 20 8)" \
    "$(OMPI_MCA_coll=^evhan,evadapt answer 3 gradient_descent 32 20 8)"
expect_match out '^loss +0\.0'

if command -v python3 >/dev/null; then
    expect_status 2 python3 "$EVCOLL_SOURCE/bench/peers.py" --only nobody
    expect_status 0 python3 "$EVCOLL_SOURCE/bench/peers.py" --only default,adapt,mpich --installed . \
        --ranks 2 --repeat 1 --json -- --collective bcast --size 8 --budget 0
    expect_match err 'leaving out mpich'
    expect_equal "$(jq -c '.results.evcoll[0] | [(.launches_us | keys),
        .best_peer_us == ([.launches_us.default[], .launches_us.adapt[]] | min),
        .lead_quickest == .best_peer_us / .evcoll_us, .lead_paired == .lead_quickest]' out)" \
        '[["adapt","default","evcoll"],true,true,true]'

    # The timing program builds from the sources that are listed for other libraries.
    mkdir own
    ln -s "$("$MPICC" --showme:incdirs | cut -d ' ' -f 1)" own/include
    ln -s "$("$MPICC" --showme:libdirs | cut -d ' ' -f 1)" own/lib
    PYTHONPATH=$EVCOLL_SOURCE/bench expect_status 0 python3 -Bc 'from peers import Path, build_timer
own = Path("own").resolve()
build_timer(own, own, Path("."))'
    expect_status 0 evcoll bench --no-evcoll --timer ./timer-own --ranks 2 --size 8 --budget 0
fi
