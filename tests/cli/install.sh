# shellcheck shell=bash
# make install and uninstall; and the installed tree works by itself, also once it has been moved to
# a path with spaces.
. "$EVCOLL_SOURCE/tests/lib.sh"

unset OMPI_MCA_{opal_,}mca_base_component_path
stage="$scratch/staging area"
# Without the calling make's own variables and job server.
staged() { env -u MAKEFLAGS -u MFLAGS make --silent -C "$EVCOLL_BUILD" "$@" DESTDIR="$stage"; }
# installed NAME: the path of the one installed file of that name.
installed() { find "$1" -type f -path "*/$2" | grep . || fail "$2 was not installed"; }

expect_status 0 staged install
for file in man1/evcoll.1 man1/evcoll-run.1 completions/evcoll docs/install.md; do
    installed "$stage" "$file" >/dev/null
done
expect_equal "$(find "$stage" -mindepth 1 ! -perm -o=r)" ""
moved="$scratch/it's moved"
cp -a "$stage" "$moved"
expect_status 0 staged uninstall
expect_equal "$(find "$stage" -type f -o -name evcoll)" ""

plugins=$(dirname "$(installed "$moved" libevcoll.so)")
for component in evadapt evhan; do
    expect_equal "$(nm --dynamic --defined-only "$plugins/mca_coll_$component.so" |
        awk '$3 !~ /^_/ { print $3 }')" "mca_coll_${component}_component"
done

# Through a symbolic link, as from a user's own bin.
mkdir bin
ln -s "$(installed "$moved" bin/evcoll)" bin/evcoll
PATH=$scratch/bin:$PATH
expect_status 0 evcoll run printenv OMPI_MCA_opal_mca_base_component_path
expect_equal "$(cut -d: -f2 out)" "$plugins"

# served LAUNCH...: evcoll's report appears, so its plugins were loaded.
served() {
    expect_status 0 "$@" --mca coll_evcoll_report 1 "$EVCOLL_BUILD/tests/program"
    cat out err >both
    expect_match both 'ev(han|adapt):'
}
served on_host 2
if can_emulate; then
    served on_hosts 2x1
fi

if command -v modulecmd >/dev/null; then
    module=$(installed "$moved" 'modulefiles/evcoll/*')
    export MODULEPATH=$scratch/modules
    mkdir -p modules/evcoll
    cp "$module" modules/evcoll
    eval "$(modulecmd bash load evcoll)"
    expect_match <(printenv OMPI_MCA_opal_mca_base_component_path) '^SYSTEM_DEFAULT:.*/evcoll:USER_DEFAULT$'
    eval "$(modulecmd bash unload evcoll)"
    expect_equal "${OMPI_MCA_opal_mca_base_component_path-unset}" unset
fi
