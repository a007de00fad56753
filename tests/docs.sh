# shellcheck shell=bash disable=SC2016
# Runs the documentation's commands.
#
# A page's ```sh blocks run in order, in one shell, in an empty folder that holds ./program. A comment
# on the line before a block changes that: <!-- long --> leaves it to the long mode, and
# <!-- not run: REASON --> leaves it out. Every evcoll command in any block, and every example of
# --help, must at least be one that the parser accepts. Links must lead to a file, and to one of
# its headings if they name one.
. "$EVCOLL_SOURCE/tests/lib.sh"

# runnable PAGE SKIP: its blocks, but for those after a comment that matches SKIP.
runnable() {
    awk -v skip="^<!-- ($2)" '
        /^```/ { keep = !inside && $0 == "```sh" && last !~ skip; inside = !inside; next }
        keep { print }
        NF { last = $0 }' "$1"
}

# Reads lines, and tries each evcoll command among them with --help after its own options.
parse_commands() {
    local line words word own
    sed -e ':join' -e '/\\$/{N; s/\\\n//; b join}' | sed -En 's/^ *(\$ )?evcoll ([a-z-])/\2/p' |
        while read -r line; do
            # A synopsis is not a command.
            [[ $line != *...* && $line != *' ['* ]] || continue
            mapfile -t words < <(xargs printf '%s\n' <<<"${line%% [|>#]*}")
            own=("${words[0]}")
            for word in "${words[@]:1}"; do
                [[ $word != -- && ! (${own[0]} == run && $word != -* && ${own[-1]} != --*) ]] || break
                own+=("$word")
            done
            expect_status 0 evcoll "${own[@]}" --help
        done
}

prose() {
    sed '/^```/,/^```/d' "$1"
}

# The names by which links reach a page's headings.
anchors() {
    prose "$1" | sed -En '/^#+ /{s/^#+ //; s/[^[:alnum:]_ -]//g; s/ /-/g; s/.*/\L&/p}'
}

check_links() {
    local link file anchor
    prose "$1" | { grep -Eo '\]\([^):]+\)' || true; } | while read -r link; do
        IFS='#' read -r file anchor <<<"${link:2:-1}"
        file=${1%/*}/${file:-${1##*/}}
        [ -e "$file" ] || fail "$1 links to $file, which does not exist"
        [ -z "$anchor" ] || grep -qxF -e "$anchor" <(anchors "$file") ||
            fail "$1 links to #$anchor in $file, which has no such heading"
    done
}

for command in $(evcoll --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'); do
    evcoll "$command" --help | sed -n '/^Examples:/,$p' | grep '^  [^ ]' | parse_commands
done

left_out='not run|long'
if is_long; then
    left_out='not run'
    time_limit=3600
fi
emulation=yes
can_emulate || emulation=no

check_page() {
    local page=$1 name=${1##*/} began=$SECONDS status=0
    sed -n '/^```\(sh\|console\)$/,/^```/p' "$page" | parse_commands

    runnable "$page" "$left_out" >commands
    mkdir "$name"
    cd "$name"
    ln -s "$EVCOLL_BUILD/tests/program" program
    HOME=$PWD limited bash -exo pipefail ../commands >../out 2>&1 </dev/null || status=$?
    if [ $status = 77 ] && [ $emulation = no ]; then
        echo "$name: stopped at a command that needs emulated hosts"
    elif [ $status != 0 ]; then
        fail "status $status from $page:"$'\n'"$(tail -n 30 ../out)"
    fi
    echo "$name: $(wc -l <../commands) lines in $((SECONDS - began)) s"
    check_links "$page"
}

broken=()
for page in "$EVCOLL_SOURCE"/*.md "$EVCOLL_SOURCE"/docs/*.md; do
    [ -f "$page" ] || continue
    # In the background because `check_page || ...` would switch set -e off inside it.
    check_page "$page" &
    wait $! || broken+=("${page##*/}")
done
check_links "$EVCOLL_SOURCE/tests/model/README.md"
[ ${#broken[@]} = 0 ] || fail "broken pages: ${broken[*]}"
