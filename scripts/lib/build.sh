# Builds out of tree, in a directory per PostgreSQL version and set of flags.

# One build serves the unit tests, the fuzzers and the server.
use_sanitizers() {
    need_packages clang libclang-rt-dev
    # PostgreSQL's headers were configured for GCC's attributes.
    local flags="-O1 -g -Wall -Wno-ignored-attributes -fno-omit-frame-pointer -fno-sanitize-recover=all"
    flags+=" -fsanitize=address,undefined,fuzzer-no-link"
    build+=-sanitize
    make_variables+=(CC=clang CXX=clang++ "CFLAGS=$flags -fno-strict-aliasing -fwrapv" "CXXFLAGS=$flags")
}

# Sets build, where run_make works. It holds a copy of the sources, because VPATH would also find
# the objects of a plain "make".
prepare_build() {
    need_packages g++ make libpq-dev libcli11-dev nlohmann-json3-dev libfmt-dev libjs-chart.js
    choose_postgres
    build=$root/build/pg$major
    make_variables=("PG_CONFIG=$pg_config" "CHECK_FLAGS=${WERROR:+-Werror}")
    [[ -z ${ASSERTIONS:-} ]] || build+=-assertions
    [[ -z ${SANITIZE:-} ]] || use_sanitizers

    if [[ $(cat "$build/pg_config.txt" 2>/dev/null) != "$("$pg_config")" ]]; then
        rm -rf "$build"
        mkdir -p "$build"
        "$pg_config" >"$build/pg_config.txt"
    fi
    rm -rf "$build"/{make,sql,expected,test}
    [[ ! -d $build/src ]] || find "$build/src" -type f ! -name '*.o' -delete
    find Makefile .clang-tidy pg_margin.control make src sql expecte[d] tes[t] -type f ! -name '*.o' \
        -exec cp -p --parents -t "$build" {} +
}

run_make() {
    MAKEFLAGS='' make -s -j "${JOBS:-$(nproc)}" -C "$build" "${make_variables[@]}" "$@" >&2
}
