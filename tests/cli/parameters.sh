# shellcheck shell=bash disable=SC2016
# The references in docs/parameters.md and docs/report.md say what ompi_info says.
. "$EVCOLL_SOURCE/tests/lib.sh"
need ompi_info jq

expect_status 0 evcoll run ompi_info --param coll all --level 9 --parsable
grep -E '^mca:coll:ev(coll|adapt|han):' out | sort -u >info

# rows PAGE PATTERN: the cells of the table rows whose first matches, without their backquotes.
rows() {
    grep -E "^\| \`$2\` \|" "$EVCOLL_SOURCE/docs/$1" | sed -E 's/`//g; s/^\| //; s/ *\| */|/g'
}

# The page gives a pattern for the parameters that force an algorithm, and refers to evcoll explain.
evcoll explain --algorithms --json | jq -r '.algorithms
    | group_by([.collective, (.algorithm | split(":")[0])])[]
    | ["coll_\(.[0].algorithm | split(":")[0])_\(.[0].collective)",
        (map(.algorithm | split(":")[1]) | join(", ")), (map(.parameters | keys[]) | unique | join(" "))]
    | join("|")' >forcing
while IFS='|' read -r prefix algorithms parameters; do
    for name in algorithm $parameters; do
        echo "${prefix}_$name=auto"
    done
    expect_match info ":${prefix}_algorithm:help:.*: $algorithms\\. auto"
done <forcing >documented
rows parameters.md 'coll_ev[a-z_]+' | cut -d '|' -f 1,2 | tr '|' = >>documented
sed -En 's/.*:param:([a-z_]+):value:"?([^"]*)"?$/\1=\2/p' info | sort >registered
expect_match registered '^coll_evhan_priority=45$'
sort documented | diff -u - registered || fail "docs/parameters.md differs from the parameters"

rows report.md 'coll_[a-z_]+' | cut -d '|' -f 1,2 | sort >documented
sed -En 's/.*:pvar:([a-z_]+):class:(.*)/\1|\2/p' info | sort >registered
expect_match registered '^coll_evcoll_status\|generic$'
diff -u documented registered || fail "docs/report.md differs from the MPI_T variables"
