# Installs the extensions that pg_margin is tested beside. A test skips one that is missing.

need_debian_neighbours() {
    local name packages=()
    for name in hypopg pgaudit pg-qualstats pg-stat-kcache pgvector postgis-3 postgis-3-scripts; do
        if apt-cache show "postgresql-$major-$name" 2>/dev/null | grep '^Filename:' >/dev/null; then
            packages+=("postgresql-$major-$name")
        fi
    done
    need_packages "${packages[@]}"
}

# The server is frozen, because a new build of it would undo adapt_to_system_compiler.
need_conda_neighbours() (
    prefix=$1
    exec 9>"$prefix.lock"
    flock 9
    [[ ! -e $("$pg_config" --sharedir)/extension/vector.control ]] || return 0
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    [[ -n $conda ]] || return 0
    say "Fetching pgvector from conda-forge into $prefix"
    "$conda" install --quiet --yes --freeze-installed --prefix "$prefix" --override-channels \
        -c conda-forge 'pgvector>=0.5' >&2 || say "pgvector could not be installed for PostgreSQL $major"
)

# After choose_postgres. An installation that the user made is left as it is.
need_neighbours() {
    local prefix=${pg_config%/bin/pg_config}
    if [[ $prefix == /usr/lib/postgresql/$major ]]; then
        need_debian_neighbours
    elif [[ -e $prefix/.complete && -d $prefix/conda-meta ]]; then
        need_conda_neighbours "$prefix"
    fi
}
