# shellcheck shell=bash
# For the tests of evcoll doctor, after tests/lib.sh.
need jq

# examine LAUNCHER...: leaves the findings in the file out. There must be a problem among them.
examine() {
    expect_status 1 evcoll doctor --json --timeout "${patience:-60}" -- "$@"
    expect_equal "$(jq '.ok' out)" false
}

# expect_finding RESULT CHECK REGEX [HOSTS]: it must come with a fix. HOSTS is like host1,host2.
expect_finding() {
    jq -r --arg result "$1" --arg check "$2" '.findings[] |
        select(.result == $result and .check == $check and .fix) |
        "\(.text) on \(.hosts | join(","))"' out >found
    grep -Eq -- "$3.* on ${4:-.*}\$" found || fail "no $1 like '$3' in:"$'\n'"$(cat out err)"
}
