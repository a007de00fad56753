#!/bin/bash
# evcoll bench --simulate: times that can be worked out by hand, scaling, platforms and refusals.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck source=tests/lib.sh
. "$EVCOLL_SOURCE/tests/lib.sh"

need jq
if [ ! -x "$EVCOLL_BUILD/libexec/evcoll-simulator" ]; then
    expect_status 1 evcoll bench --simulate 2x2
    expect_match err 'built without SimGrid'
    skip "built without SimGrid"
fi
[ -z "$SANITIZER" ] || skip "SimGrid switches stacks behind the sanitizers' backs"

simulate() {
    expect_status 0 evcoll bench --json --simulate "$@"
}

# each CONDITION: holds for every result, of which there are some.
each() {
    jq -e "def near(\$x): (. / \$x - 1 | fabs) < 0.005; .results | length > 0 and all($1)" out \
        >/dev/null || fail "not $1 in:"$'\n'"$(jq -c '.results[]' out)"
}

# A shared result is limited by the root's NUMA node, which all of its bytes leave.
simulate 1x32 --collective bcast --size 16M --no-stock --no-evcoll --algorithm shared
each '.choices[0].us / (16777216 / 42.5e3) | . >= 1 and . < 1.5'

# One message costs both contenders the same: two overheads, the latency, and its bytes.
one_message=(--collective bcast --algorithm evadapt:chain:segment_size=1M)
simulate 2x1 "${one_message[@]}" --size 1000 --rate 1gbit --latency 20us
each '(.stock_us | near(28.328)) and (.choices[0].us | near(28.328)) and (.floor_us | near(8))'
expect_equal "$(jq -r .setting out)" simulated
simulate 1x2 "${one_message[@]}" --size 1000
each '(.stock_us | near(0.2828)) and (.choices[0].us | near(0.2918))' # which has a step more

# Inside a node a message goes as far as its cores are apart: 23, 107 or 197 ns. A chain of 65 ranks
# changes its cache seven times inside the first package, and then its package.
simulate 1x65 --collective bcast --size 4 --no-stock --algorithm evadapt:chain
each '.choices[0].us | near(64 * 0.2 + 56 * 0.023 + 7 * 0.107 + 0.197)'

# So does a flag. The last rank is alone in its cache, or in its package.
for ranks_and_least in 8:0.023 9:0.107 65:0.197; do
    simulate "1x${ranks_and_least%:*}" --collective barrier --no-stock --skew rank:1us --metric after-last
    each ".evcoll_us > ${ranks_and_least#*:} and .evcoll_us < 20 * ${ranks_and_least#*:}"
done

# In an alltoall, 64 x 8 blocks cross between the packages, whose link carries 64 GB/s each way.
simulate 1x72 --collective alltoall --size 32K --no-stock
each '.evcoll_us > 64 * 8 * 32768 / 64e3'
# Stock posts 4,000 messages at once here, of which 48 a rank leave its NUMA node.
simulate 1x64 --collective alltoall --size 16K --no-evcoll
each '.stock_us > 16 * 48 * 16384 / 42.5e3'
# Sixteen ranks share a NUMA node's 42.5 GB/s, for the half of their buffers that no cache holds.
simulate 1x16 --collective allreduce --size 4M
each 'all(.evcoll_us, .stock_us; . > 0.9 * 16 * 4194304 / 42.5e3)'

# The rivals. A flag and its 8 bytes reach the other package in one hop, where stock takes several.
simulate 1x65 --collective bcast --size 8 --rivals
each '.stock.algorithm == "shared-tree" and (.stock.rivals_us | keys == ["shared-tree", "stock"])
    and .stock_us > 0.197 and .stock_us < 0.5'
# None beats the floor or leaves an allreduce early, with a short last segment and a partial cache.
simulate 3x19 --collective bcast,reduce,allreduce,barrier --size 3,300,5000,600004 --rivals \
    --no-evcoll --skew rank=40:1ms --metric after-last
each '.stock.rivals_us | length == 3 and all(. >= 0)'
each '.collective == "bcast" or (.stock.rivals_us | all(. > 1))'
each '.stock_us == (.stock.rivals_us | [.[]] | min) and .stock.span_us >= (.floor_us // 0)'
expect_status 2 evcoll bench --rivals

# Both pay for combining: 16 us on the wire, 6.67 us to reduce. SMPI adds overheads only to short
# messages.
simulate 2x1 --collective reduce --size 200000 --algorithm evadapt:chain:segment_size=1M
each '(.stock_us | near(23.68)) and (.choices[0].us | near(23.88))'

# SMPI's own gather would deadlock on such blocks. A mebibyte takes 84 us on the wire.
simulate 2x1 --collective gather --size 1M --no-evcoll
each '.stock_us > 83 and .stock_us < 90'

# Here SMPI picks an alltoall that it has only for a power of two of ranks.
simulate 3x1 --collective alltoall --size 512K --no-evcoll
each '.stock_us > 83 and .stock_us < 90'

# Segments arrive in turn, so each of a chain's six further hops adds one segment and no more.
simulate 8x1 --collective bcast --size 256K --no-stock --algorithm evadapt:chain:segment_size=16K
each '.choices[0].us | near(22 * 1.312 + 7 * 1.2)'

# A sparse alltoallv between two nodes has two blocks each way, and uneven counts have no floor.
simulate 2x4 --collective alltoallv --size 1M --counts sparse --rate 1gbit
each '.floor_us == null and all(.evcoll_us, .stock_us; . > 2 * 8388 and . < 2.1 * 8389)'

# Ranks share their node's link.
simulate 3x4 --collective alltoall --size 128K
each '.floor_us as $floor | all(.evcoll_us, .stock_us; . >= $floor and . < 1.1 * $floor)'

# Nobody leaves an allreduce before the last rank has come.
simulate 4x4 --collective allreduce --size 1K --skew rank=5:1ms
each 'all(.evcoll, .stock; .span_us > 1000 and .after_last_us < 20 and .in_call_us > 937.5)'

# Every algorithm finishes, no sooner than the floor, and the same way twice.
simulate 2x1 --collective all --size 8
each '.stock_us > 0 and .evcoll_us > 0'
mapfile -t collectives < <(jq -r '.results[].collective' out)
for collective in "${collectives[@]}"; do
    choices=()
    while read -r name components; do
        for component in ${components/both/evadapt evhan}; do
            choices+=(--algorithm "$component:$name")
        done
    done < <(awk -F '[ `|]+' -v want="$collective" '/^## / { gsub(/,/, ""); on = index(" " tolower($0) " ", " " want " ") }
        on && /^\| `[a-z_]+` \| (both|evhan|evadapt) / { print $2, $3 }' \
        "$EVCOLL_SOURCE/docs/algorithms.md")
    # The page has no table where there is one algorithm.
    [ ${#choices[@]} -gt 0 ] || choices=(--algorithm evadapt:direct --algorithm evhan:direct)
    arguments=(3x9 --collective "$collective" --size "12,40K" --data int --no-stock --skew node:3ms)
    simulate "${arguments[@]}" --metric span "${choices[@]}"
    each '.floor_us as $floor | .choices | length > 0 and all(.us >= ($floor // 0))'
    mv out first
    simulate "${arguments[@]}" --metric span "${choices[@]}"
    cmp first out
done

# The built-in table at scale.
nodes=(31 32 33)
shape=2 size=1M
if is_long; then
    nodes=(127 128 129)
    shape=8
fi
for count in "${nodes[@]}"; do
    simulate "${count}x$shape" --collective bcast,reduce,allreduce --size "8,16K,$size"
    each '.evcoll_us < .stock_us and (.bytes < 1048576 or .evcoll_us < 1.7 * .floor_us)'
    jq '[.results[].evcoll_us]' out
done >spans
# A short allreduce takes two more hops unless the nodes divide evenly.
jq -se 'transpose | all(max < 1.15 * min + 2 * 1.2)' spans >/dev/null ||
    fail "a cliff: $(jq -c . spans)"

# A platform file decides rates and latencies: across the tree's top are four links of 400 ns.
tree=$EVCOLL_SOURCE/bench/simulator/fat-tree.xml
cp "$tree" "my tree.xml"
simulate 17x1 --platform "my tree.xml" --collective bcast --size 4 --algorithm evadapt:chain
each '.choices[0].us | near(15 * 0.8 + 1.6 + 16 * 0.2016)'
expect_status 0 evcoll bench --simulate 4x2 --platform "$tree" --size 1K
expect_match out '[Ss]imulat.*fat-tree.xml'

refuse() {
    expect_status "$1" evcoll bench --size 64K --simulate "${@:3}"
    expect_match err "$2"
    expect_equal "$(grep -c '^evcoll' err)" 1
}
refuse 1 'has 128 hosts, and 129 are needed' 129x1 --platform "$tree"
sed 's/loopback_[a-z]*="[^"]*"//g' "$tree" >no-loopback.xml
refuse 1 'loopback_bw=' 4x2 --platform no-loopback.xml
head -c 400 "$tree" >cut.xml
refuse 1 'cut.xml' 4x2 --platform cut.xml
refuse 2 'NODESxRANKS' 4x
refuse 2 'limits are 2 to 65536 ranks' 99999999999x8
refuse 1 'limit is 300 s' 128x32 --collective alltoall
