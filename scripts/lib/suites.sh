# Runs each kind of test and adds it to the tally. All but the unit tests need a sandbox.

run_unit_tests() {
    say "Unit tests"
    need_packages libgtest-dev libgmock-dev
    run_make build/unit_tests
    local log=$build/unit_tests.log status=0
    "$build/build/unit_tests" >"$log" 2>&1 || status=$?
    grep -vE '^(\[ RUN|\[ +OK|\[-+\]|$)' "$log" || true
    local failures
    failures=$(grep -cE '^\[  FAILED  \].* ms\)$' "$log") || failures=$((status != 0))
    tally "$(grep -cE '^\[ +OK \]' "$log")" "$failures" "$(grep -cE '^\[  SKIPPED \].* ms\)$' "$log")"
}

# The checkout may be closed to the server's user, so the tests run from a copy.
copy_tests_into_sandbox() {
    cp -R META.json debian pg_margin.control sql expecte[d] tes[t] "$sandbox"
    # Only the tests install an earlier version.
    cp test/releases/*.sql "$sandbox/install$("$pg_config" --sharedir)/extension"
    local shared=${PG_MARGIN_SHARED-$root/../shared}
    unset PG_MARGIN_SHARED
    if [[ -d $shared/workloads ]]; then
        cp -RL --no-preserve=mode "$shared" "$sandbox/shared"
        export PG_MARGIN_SHARED=$sandbox/shared
    fi
    give_to_server_user "$sandbox"
    pgxs_tests=$sandbox/install$("$pg_config" --pkglibdir)/pgxs/src/test
    output=$build/test-output
    rm -rf "$output"
    mkdir -p "$output"
}

# run_expected_output_tests SUITE DRIVER DIRECTORY FILE...
run_expected_output_tests() {
    local suite=$1 driver=$2 directory=$3 names name status=0 failures
    mapfile -t names < <(basename -a "${@:4}" | sed 's/\.[^.]*$//')
    say "Suite $suite on PostgreSQL $major"
    # A new test has no expected output yet: show all that it prints as the difference.
    mkdir -p "$sandbox/$directory/expected"
    for name in "${names[@]}"; do touch "$sandbox/$directory/expected/$name.out"; done

    rm -rf "$sandbox/data" "$sandbox/server.log"
    start_server
    as_server_user "$pgxs_tests/$driver" --bindir="$bindir" --inputdir="$directory" \
        --outputdir="$suite" --dbname=contrib_regression "${names[@]}" |
        grep -E --line-buffered '^(test|ok|not ok) |Bail out' || status=$?
    stop_server || status=$?
    cp -R "$sandbox/$suite" "$output"
    cp "$sandbox/server.log" "$output/$suite"

    failures=$(grep -sc '^diff ' "$output/$suite/regression.diffs") || failures=$((status != 0))
    if ((failures)); then
        head -n 300 "$output/$suite/regression.diffs" || true
        grep -E -A 12 -m 5 'PANIC|TRAP|by signal|Sanitizer:|runtime error:' "$output/$suite/server.log" || true
        say "Results and the server's log are in $output/$suite"
    fi
    tally $((${#names[@]} - failures)) "$failures"
}

run_regress_tests() { run_expected_output_tests regress regress/pg_regress . "$@"; }

run_isolation_tests() { run_expected_output_tests isolation isolation/pg_isolation_regress test "$@"; }

# conda-forge ships no PostgreSQL::Test modules; the distribution's drive any version.
tap_modules_directory() {
    local directory
    for directory in "$pgxs_tests/perl" /usr/lib/postgresql/*/lib/pgxs/src/test/perl; do
        if [[ -e $directory/PostgreSQL/Test/Cluster.pm ]]; then
            echo "$directory"
            return
        fi
    done
    local other
    other=$(default_major)
    apt_offers "$other" || die "TAP tests need the Perl modules of postgresql-server-dev-15 or later"
    need_packages "postgresql-server-dev-$other"
    echo "/usr/lib/postgresql/$other/lib/pgxs/src/test/perl"
}

run_tap_tests() {
    say "TAP tests on PostgreSQL $major"
    need_packages libipc-run-perl
    local modules counts=(0 1) failed_before=$failed work=$sandbox/tmp_check
    modules=$(tap_modules_directory)
    as_server_user mkdir -p "$work/log"
    as_server_user env -u PGHOST -u PGPORT -u PGUSER -u PGDATABASE \
        PERL5LIB="$modules:$sandbox/test/lib" PG_REGRESS="$pgxs_tests/regress/pg_regress" \
        TESTDIR="$sandbox" TESTDATADIR="$work" TESTLOGDIR="$work/log" TMPDIR="$sandbox" \
        perl - tap_counts "$@" <scripts/lib/run_tap.pl && read -ra counts <"$sandbox/tap_counts"
    cp -R "$work/log" "$output/tap"
    tally "${counts[@]}"
    ((failed == failed_before)) || say "The logs are in $output/tap"
}
