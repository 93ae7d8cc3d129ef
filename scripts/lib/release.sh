# The first release, built from the history, for the test that what it wrote still works.

first_release=675c6ecbc9e167309fa6b298c3b9dc6b7361f882

# Puts its library and SQL script in the folder PG_MARGIN_RELEASE, unless the history is missing.
stage_first_release() {
    unset PG_MARGIN_RELEASE
    local sources=$build/release-${first_release:0:7}
    if [[ ! -e $sources/pg_margin.so ]]; then
        git cat-file -e "$first_release" 2>/dev/null || return 0
        say "Building the first release"
        mkdir -p "$sources"
        git archive "$first_release" Makefile make pg_margin.control sql src | tar -x -C "$sources"
        MAKEFLAGS='' make -s -j "${JOBS:-$(nproc)}" -C "$sources" "PG_CONFIG=$pg_config" \
            CHECK_FLAGS='-O0 -g0 -w' pg_margin.so >&2
    fi
    export PG_MARGIN_RELEASE=$sandbox/release
    install -D -t "$PG_MARGIN_RELEASE" "$sources"/{pg_margin.so,sql/pg_margin--1.0.sql}
}
