#!/bin/bash
# evcoll autotune against scripted ranks: its files, its messages, and candidates that fail.
# shellcheck source=tests/lib.sh
. "$EVCOLL_SOURCE/tests/lib.sh"
need jq

cat >launcher <<'END'
#!/bin/sh
printf '%s\n' "$3" >>launches
exec jq -nr --unbuffered --arg fault "$1" -f "$EVCOLL_SOURCE/tests/cli/autotune_ranks.jq"
END
chmod +x launcher
scope=(--collective bcast --size 8..128 --shape 2x2 --vary none)

# tune STATUS FAULT OPTION...
tune() {
    expect_status "$1" evcoll autotune "${@:3}" -- ./launcher "$2"
}

winners() {
    jq -r '[.rules[].algorithm] | unique | join(" ")' "$1"
}

tune 0 timed "${scope[@]}" --dry-run
expect_match out 'bcast on 2x2 +8 \([0-9]+\) 128 '
expect_equal "$(echo evcoll-*)" 'evcoll-*'

tune 0 timed "${scope[@]}" --exhaustive -o "my table.json" --report page.html
expect_equal "$(winners "my table.json")" evadapt:chain
expect_equal "$(jq -c '.tuned | [.host, .nodes, .ranks_per_node]' "my table.json")" '["mock",2,2]'
expect_match out '^bcast +1 +1 +1 +9.00x +1 +9.00x +9.00x'
expect_match out 'stopped because more time would settle nothing more'
# The rule was confirmed at its edges and between them, three times over and in both forms.
expect_equal "$(jq -sc 'map(select(.purpose == "confirmation")) |
    [(map(.bytes) | unique), (map(.mode) | unique), (map(.sitting) | unique | length)]' \
    "my table.json.measurements")" '[[8,20,80,128],["blocking","nonblocking"],6]'
# After the dry run's launch, the heaps take turns at keeping the memory that is freed.
expect_equal "$(jq -sc 'map(.keep_memory)' launches)" '[true,true,false,true,false,true,false]'
expect_no_match page.html '<td class="[a-z]* loss'
expect_match page.html 'evadapt:chain'
expect_no_match err $'\r'
expect_status 0 "$EVCOLL_BUILD/assess" "my table.json.measurements"
expect_match out '^built-in +1 +0 +800.0%'
expect_match out '^my table.json.measur[a-z]* +1 +0 +0.0%'

expect_status 0 evcoll autotune --relearn --measurements "my table.json.measurements" -o again.json
cmp "my table.json" again.json

# A run that was killed while writing a line goes on, and does not repeat what it has.
head -n 5 "my table.json.measurements" | head -c -20 >t.json.measurements
tune 0 timed "${scope[@]}" --exhaustive --resume -o t.json
cmp "my table.json" t.json
expect_equal "$(jq -s length t.json.measurements)" "$(wc -l <"my table.json.measurements")"

# The same after an editor has added a byte order mark, CRLF and an empty line, and has dropped the
# last newline: no record is lost, so nothing is measured again.
{ printf '\357\273\277'; sed 's/$/\r/; 2s/$/\n/' t.json.measurements | head -c -2; } >edited.json.measurements
tune 0 timed "${scope[@]}" --exhaustive --resume -o edited.json
cmp t.json edited.json
expect_equal "$(grep -c '{' edited.json.measurements)" "$(wc -l <t.json.measurements)"

# Reruns work, and keep every earlier table, page and measurement.
cp t.json first.json
cp t.json.measurements first.measurements
echo mine >page.html
tune 0 timed "${scope[@]}" --size 8..256 -o t.json --report page.html
cmp first.json t.json.~1~
cmp first.measurements t.json.measurements.old
expect_equal "$(cat page.html.~1~)" mine
expect_match err 'kept as .*t.json.~1~'
cp t.json.measurements second.measurements
tune 0 timed "${scope[@]}" -o t.json
cmp second.measurements t.json.measurements.old
cmp first.measurements t.json.measurements.old.~1~

# A table without rules replaces none that has some, but is written where there is none.
jq -c '(.turns[]? | .[2]) = 1' t.json.measurements >ties.measurements
cp t.json third.json
expect_status 0 evcoll autotune --relearn --measurements ties.measurements -o t.json
expect_match out 'Nothing was shown to be faster'
expect_match out 't.json stays as it was'
cmp third.json t.json
expect_status 0 evcoll autotune --relearn --measurements ties.measurements -o ties.json
expect_equal "$(jq '.rules | length' ties.json)" 0

# A win in the search is not enough, and a loss on a held-out call has a colour of its own.
for purpose in confirmation check; do
    jq -c "(select(.purpose == \"$purpose\") | .turns[] | select(.[0] | test(\"evadapt:chain\")) | .[2]) = 1" \
        first.measurements >lost.measurements
    expect_status 0 evcoll autotune --relearn --measurements lost.measurements -o "$purpose.json" --report lost.html
    expect_equal "$(jq '.rules | length' "$purpose.json")" 0
done
expect_match out 'A rule lost on 1 of them'
expect_match lost.html '<td class="unseen loss"'

# Two runs' measurements do not become one by being in one file.
cat first.measurements second.measurements >both.measurements
expect_status 1 evcoll autotune --relearn --measurements both.measurements -o both.json
expect_match err "another run's measurements start here.*evcoll merge"

# Open MPI's rules are kept likewise. These measurements favour choices that need equal datatypes,
# which the first release tried, and no rule names those. Its files have no confirmations, so the
# comparisons are added here.
jq -c '.turns[]? |= (.[2] = if .[0] | test("32K|scatter|split|modified") then 1
    elif .[0] | test("linear") then 2 else 9 end)' \
    "$EVCOLL_SOURCE/tests/data/release/tuned.rules.measurements" | jq -c '.,
    (select(.purpose == "training") | .turns[] as $turn | (.bytes, 81920, 327680) as $bytes |
     (1, 1, 2, 2, 3, 3) as $sitting |
     . + {purpose: "confirmation", $bytes, $sitting, turns: [$turn, ["stock", "timed", 9, 0]]})' \
    >site.rules.measurements
echo mine >site.rules
expect_status 0 evcoll autotune --relearn -o site.rules
expect_equal "$(cat site.rules.~1~)" mine
expect_match <(sed -n '/# bcast/,/# reduce/p' site.rules) '^ +65536 1 0 0 # basic_linear'
expect_match <(sed -n '/# alltoall/,/# barrier/p' site.rules) '^ +131072 [14] 0 0 # linear'

# A file of another kind is never taken for measurements.
tune 1 timed "${scope[@]}" -o t.json --measurements again.json
expect_match err 'again.json exists and holds no measurements'
tune 1 timed "${scope[@]}" -o t.json --report t.json
expect_match err 'two purposes'

# Only a complete table replaces one.
tune 1 timed "${scope[@]}" --exhaustive --budget 1us -o again.json
expect_match err 'budget ran out.*--resume'
tune 1 timed "${scope[@]}" --budget 1us -o again.json
expect_match err 'too little to learn from'
expect_status 1 evcoll autotune -o again.json -- true
expect_match err 'ended early'
cmp "my table.json" again.json

for fault in 'wrong:1:gave wrong data' 'hang:0:did not finish' 'crash:0:ended the job twice'; do
    IFS=: read -r kind status message <<<"$fault"
    tune "$status" "$kind" "${scope[@]}" --exhaustive --timeout 2s -o "$kind.json"
    expect_equal "$(grep -c "evadapt:chain.* $message" err)" 1
    expect_equal "$(jq -r '.rules[0].algorithm' "$kind.json")" evadapt:binary
    expect_status 0 evcoll explain --table "$kind.json" --check
    # The built-in table gives this call to the chain, where evadapt runs alone.
    OMPI_MCA_coll=^evhan expect_status 0 evcoll explain bcast 1M --ranks 4 --table "$kind.json" --json
    expect_match <(jq -r '.decisions[].choice' out) '^evadapt:double_tree'
done

# Interrupted while a candidate hangs.
evcoll autotune "${scope[@]}" --exhaustive -o stopped.json -- ./launcher hang >out 2>err &
for _ in $(seq 200); do
    grep -qs '"probe"' stopped.json.measurements && break
    sleep 0.1
done
kill -TERM $!
status=0
wait $! || status=$?
expect_equal "$status" 130
expect_match err 'no table was written, and --resume'
[ ! -e stopped.json ]
tune 0 timed "${scope[@]}" --exhaustive --resume -o stopped.json
expect_equal "$(winners stopped.json)" evadapt:chain

tune 1 timed "${scope[@]}" --resume --skew root:1ms -o t.json
expect_match err 'this run is on 2x2, real hosts, --skew root:1ms'
tune 1 timed --shape 3x2 -o t.json
expect_match err '3x2 does not fit'
sed -i '1s/"version":1/"version":2/' t.json.measurements
expect_status 1 evcoll autotune --relearn -o t.json
expect_match err 'version 2'
sed -i '1s/"version":2/"version":1/; 3s/"bytes"/"bites"/' t.json.measurements
expect_status 1 evcoll autotune --relearn -o t.json
expect_match err 'line 3: .*bytes'

# A profile's heaviest call comes first; what this job cannot time is counted.
jq -n '{format: "evcoll-report", version: 1, calls: [
    {collective: "bcast", order: "any", min_bytes: 100, max_bytes: 120, seconds: 1},
    {collective: "allreduce", order: "fixed", min_bytes: 4096, max_bytes: 4096, seconds: 9},
    {collective: "reduce", order: "rank", min_bytes: 8, max_bytes: 8, seconds: 5}]
    | map(. + {ranks: 4, nodes: 2, ranks_per_node: 2})}' >profile.json
tune 0 timed --profile profile.json -o p.json
expect_match out 'Left out: 1 '
expect_equal "$(jq -sc '[.[].bytes | values] | [first, unique]' p.json.measurements)" \
    '[4096,[100,110,120,4096]]'
expect_no_match out skew
jq '.calls[1] += {calls: 3000, late_seconds: 4.5} | .last_ranks = [{rank: 3, share: 0.9}]' \
    profile.json >late.json
tune 0 timed --profile late.json --dry-run
expect_match out '^Machine: .*--skew rank=3:2ms'
tune 0 timed --profile late.json --skew none --dry-run
expect_no_match out skew
tune 1 timed --profile p.json -o q.json
expect_match err 'p.json: this is not a report'

for mistake in '--budget 0' '--size 2G' '--shape 4' '--vary windw' '--order rank' '--rate 1gbit' \
    '--relearn --resume' '--assume-commutative' '--simulate 2x2 --target tuned' \
    '--profile profile.json --size 8'; do
    read -ra words <<<"$mistake"
    expect_status 2 evcoll autotune "${words[@]}"
done
