# A sandbox is a temporary directory with a private copy of PostgreSQL, pg_margin installed in that
# copy, and a server that listens only on a Unix socket there.

# The server refuses to run as root, and "nobody" can reach no existing cluster's files.
as_server_user() (
    cd "$sandbox"
    if ((EUID == 0)); then
        exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups \
            env HOME="$sandbox" USER=nobody LOGNAME=nobody "$@"
    fi
    exec "$@"
)

give_to_server_user() { ((EUID != 0)) || chown -R nobody: "$@"; }

# PostgreSQL finds its files relative to its programs, so a copy with the same layout is complete.
stage_installation() {
    local directory
    for directory in $("$pg_config" --bindir --pkglibdir --sharedir); do
        mkdir -p "$sandbox/install$directory"
        cp -a --reflink=auto "$directory/." "$sandbox/install$directory"
    done
    relocate_conda_programs
    [[ -z ${SANITIZE:-} ]] || preload_sanitizer_runtime
}

# conda's programs are the exception. It writes their prefix into them and pads it with NULs, which
# leaves room to do the same again.
relocate_conda_programs() {
    local programs
    programs=$("$pg_config" --bindir)
    [[ -d ${programs%/bin}/conda-meta ]] || return 0
    OLD=${programs%/bin} STAGE=$sandbox/install perl -0777 -i -pe '
        my $growth = length $ENV{STAGE};
        s/(\Q$ENV{OLD}\E[^\0]*)\0{$growth}(?=\0)/$ENV{STAGE}$1/g' \
        "$sandbox/install$programs"/{postgres,initdb,pg_config}
}

# An uninstrumented server needs the runtime loaded first. It frees little at exit, by design.
preload_sanitizer_runtime() {
    local server
    server=$sandbox/install$("$pg_config" --bindir)/postgres
    mv "$server" "$server.real"
    # Starts the runtime before libp11-kit's constructor does, which deadlocks on the locale's lock.
    clang -fsanitize=address -shared -Wl,-z,initfirst -x c /dev/null -o "$sandbox/start_asan.so"
    cat >"$server" <<END
#!/usr/bin/env bash
export LD_PRELOAD=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so"):$sandbox/start_asan.so
export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:detect_stack_use_after_return=0
export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
exec -a "$server" "$server.real" "\$@" # the name that "pg_ctl restart" will run
END
    chmod +x "$server"
}

install_into_sandbox() {
    say "Building for PostgreSQL $major"
    run_make install DESTDIR="$sandbox/install"
}

# Points the client programs at the sandbox, whatever the user's environment says.
enter_sandbox() {
    local variable
    for variable in "${!PG@}"; do
        [[ $variable == PG || $variable == PG_* ]] || unset "$variable"
    done
    bindir=$sandbox/install$("$pg_config" --bindir)
    export PATH=$bindir:$PATH PGHOST=$sandbox PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
    export PSQLRC=/dev/null LC_ALL=C.UTF-8
}

configuration_lines() {
    local setting
    for setting; do echo "${setting%%=*} = '${setting#*=}'"; done
}

# PostgreSQL::Test::Cluster adds the file TEMP_CONFIG to each server that it creates.
pass_settings_to_tap_servers() {
    export TEMP_CONFIG=$sandbox/settings.conf
    # shellcheck disable=SC2086
    configuration_lines ${SETTINGS:-} >"$TEMP_CONFIG"
}

# After prepare_build. The sandbox goes when the script ends, however it ends.
create_sandbox() {
    sandbox=$(mktemp -d --tmpdir pg_margin.XXXXXX)
    trap remove_sandbox EXIT
    trap 'exit 130' INT TERM HUP PIPE
    give_to_server_user "$sandbox"
    stage_installation
    install_into_sandbox
    enter_sandbox
    pass_settings_to_tap_servers
}

remove_sandbox() {
    local pid_file
    while read -r pid_file; do
        as_server_user "$bindir/pg_ctl" stop -s -m immediate -D "$(dirname "$pid_file")" || true
    done < <(find "$sandbox" -name postmaster.pid)
    rm -rf "$sandbox"
}

# start_server [SETTING=VALUE...] starts, or restarts, the server with SETTINGS and then these alone.
# Another "cluster" (a directory's name) with another PGPORT is a second server beside it.
# shellcheck disable=SC2120
start_server() {
    local data=$sandbox/${cluster:-data}
    if [[ ! -d $data ]]; then
        as_server_user initdb -D "$data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
        echo "include 'sandbox.conf'" >>"$data/postgresql.conf"
    fi
    stop_server
    # shellcheck disable=SC2086
    configuration_lines listen_addresses= "unix_socket_directories=$sandbox" "port=$PGPORT" fsync=off \
        shared_preload_libraries=pg_margin ${SETTINGS:-} "$@" >"$data/sandbox.conf"
    as_server_user pg_ctl start -s -D "$data" -l server.log </dev/null || {
        tail -n 20 "$sandbox/server.log" >&2
        die "the server did not start"
    }
}

stop_server() {
    local data=$sandbox/${cluster:-data}
    [[ ! -e $data/postmaster.pid ]] || as_server_user pg_ctl stop -s -m fast -D "$data"
}
