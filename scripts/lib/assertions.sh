# Builds PostgreSQL with assertions, from the distribution's source package.

# The deb-src line of the release itself, whose source outlasts that of its security updates.
# shellcheck disable=SC2016
release_source_line() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Identifier: Packages' "Release: $release" 'Component: main' | sort -u
}

# fetch_source_package PACKAGE DIRECTORY unpacks it as DIRECTORY/source. apt gets lists of its own,
# because few systems have deb-src lines.
fetch_source_package() {
    local apt=$2/apt
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/none"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$apt"/{none,lists/partial,cache}
    [[ -n $(release_source_line) ]] || update_package_lists
    release_source_line >"$apt/sources.list"
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" source --download-only --only-source "$1") ||
        die "assertions need the source package $1, which the distribution did not provide"
    # apt has verified the files. Debian's patches would move the installation's directories.
    dpkg-source --no-check --no-copy --skip-patches -x "$apt"/*.dsc "$2/source" >/dev/null
}

# build_with_assertions PREFIX, in the source. PREFIX/regress gets PostgreSQL's own tests.
build_with_assertions() {
    # Whatever make or environment called us has flags and variables for another build.
    unset MAKEFLAGS MAKELEVEL MFLAGS PG_CONFIG
    ./configure --prefix="$1" --enable-cassert --enable-tap-tests --without-icu --without-readline \
        CFLAGS=-Og CXXFLAGS=-Og &&
        make -s -j "${JOBS:-$(nproc)}" world-bin &&
        make -s install-world-bin &&
        mkdir "$1/regress" &&
        cp -R src/test/regress/{data,expected,sql,parallel_schedule,resultmap,*.so} "$1/regress"
}

# assertion_installation MAJOR: prints the directory of a cached PostgreSQL with assertions.
assertion_installation() (
    prefix=${PG_MARGIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pg_margin}/postgresql-$1-assertions
    mkdir -p "$(dirname "$prefix")"
    exec 9>"$prefix.lock"
    flock 9
    if [[ ! -e $prefix/.complete ]]; then
        command -v apt-get >/dev/null || die "assertions need the source package of Debian or Ubuntu"
        need_packages gcc make dpkg-dev bzip2 bison flex zlib1g-dev libipc-run-perl
        say "Building PostgreSQL $1 with assertions into $prefix, which takes some minutes"
        rm -rf "$prefix"
        work=$prefix/work
        fetch_source_package "postgresql-$1" "$work" >&2
        (cd "$work/source" && build_with_assertions "$prefix") >"$work/build.log" 2>&1 || {
            tail -n 20 "$work/build.log" >&2
            die "PostgreSQL did not build; the log is $work/build.log"
        }
        rm -rf "$work"
        touch "$prefix/.complete"
    fi
    echo "$prefix"
)
