# Earlier releases, built from the history, and the oldest PostgreSQL: what the tests of upgrades
# start from.

first_release=675c6ecbc9e167309fa6b298c3b9dc6b7361f882
second_release=58792ab6dcd008e04d5e39f8362ba31ad2118797
third_release=e3da17762d5521575fac4487c99340519ac7f5fb
# Not the latest: pg_upgrade fails from a minor release that came out after the new server's.
oldest_minor=15.18

# stage_release VARIABLE COMMIT puts its library and SQL scripts in a folder and exports that as
# VARIABLE, unless the history is missing.
stage_release() {
    local sources=$build/release-${2:0:7} folder=$sandbox/release-${2:0:7}
    if [[ ! -e $sources/pg_margin.so ]]; then
        git cat-file -e "$2" 2>/dev/null || return 0
        say "Building the release ${2:0:7}"
        mkdir -p "$sources"
        git archive "$2" Makefile make pg_margin.control sql src | tar -x -C "$sources"
        MAKEFLAGS='' make -s -j "${JOBS:-$(nproc)}" -C "$sources" "PG_CONFIG=$pg_config" \
            CHECK_FLAGS='-O0 -g0 -w' pg_margin.so >&2
    fi
    install -D -t "$folder" "$sources"/{pg_margin.so,sql/pg_margin--*.sql}
    export "$1=$folder"
}

# Prints the programs' folder of a second installation in the sandbox, with the library. Call it
# in a subshell, since it chooses another PostgreSQL.
stage_oldest_postgres() {
    local root=$root/build/oldest sandbox=$sandbox/oldest
    PG_CONFIG=$(conda_environment "postgresql-$oldest_minor" "postgresql=$oldest_minor" \
        adapt_to_system_compiler)/bin/pg_config
    PG='' ASSERTIONS='' SANITIZE=''
    prepare_build
    stage_installation
    say "Building the library for PostgreSQL $major"
    run_make CHECK_FLAGS='-O0 -g0 -w' pg_margin.so
    install -t "$sandbox/install$("$pg_config" --pkglibdir)" "$build/pg_margin.so"
    install -t "$sandbox/install$("$pg_config" --sharedir)/extension" pg_margin.control sql/pg_margin--*.sql
    echo "$sandbox/install$("$pg_config" --bindir)"
}

# stage_upgrades TEST... Each but the first takes a build, so it is made for one version only.
stage_upgrades() {
    unset PG_MARGIN_RELEASE PG_MARGIN_SECOND_RELEASE PG_MARGIN_THIRD_RELEASE PG_MARGIN_OLD_BINDIR
    [[ $* != *_first_release.pl* ]] || stage_release PG_MARGIN_RELEASE "$first_release"
    if [[ $* == *_second_release.pl* && $major == "${supported_majors[0]}" ]]; then
        stage_release PG_MARGIN_SECOND_RELEASE "$second_release"
    fi
    if [[ $* == *_third_release.pl* && $major == "${supported_majors[0]}" ]]; then
        stage_release PG_MARGIN_THIRD_RELEASE "$third_release"
    fi
    if [[ $* == *_major_version.pl* && $major == "${supported_majors[-1]}" ]]; then
        PG_MARGIN_OLD_BINDIR=$(stage_oldest_postgres)
        export PG_MARGIN_OLD_BINDIR
    fi
}
