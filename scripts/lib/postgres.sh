# Chooses the PostgreSQL installation to build against, and gets it when it is missing.

source scripts/lib/assertions.sh

supported_majors=(15 16 17 18)

is_complete_installation() {
    [[ -x $("$1" --bindir 2>/dev/null)/postgres && -e $("$1" --pgxs) &&
        -e $("$1" --includedir-server)/postgres.h ]]
}

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

is_supported() { [[ " ${supported_majors[*]} " == *" $1 "* ]]; }

apt_offers() { apt-cache show "postgresql-server-dev-$1" 2>/dev/null | grep '^Filename:' >/dev/null; }

# A supported server that is already installed, or else the newest that the distribution offers.
default_major() {
    local major found=
    for major in "${supported_majors[@]}"; do
        if [[ -x /usr/lib/postgresql/$major/bin/postgres ]]; then found=$major; fi
    done
    if [[ -z $found ]] && command -v apt-get >/dev/null; then
        update_package_lists
        for major in "${supported_majors[@]}"; do
            if apt_offers "$major"; then found=$major; fi
        done
    fi
    echo "${found:-${supported_majors[-1]}}"
}

# Debian's server package creates and starts a cluster unless it is told not to.
install_debian_postgres() (
    if ! is_installed "postgresql-$1"; then
        need_packages postgresql-common
        no_cluster=/etc/postgresql-common/createcluster.d/pg_margin.conf
        trap 'as_root rm -f "$no_cluster"' EXIT
        as_root mkdir -p "$(dirname "$no_cluster")"
        echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
    fi
    need_packages "postgresql-$1" "postgresql-server-dev-$1"
)

# conda-forge's PGXS and headers describe conda's compiler and C library, 700 MB that the system's
# can stand in for.
adapt_to_system_compiler() {
    sed -i -E 's/\w+-conda-linux-gnu-(cc|c\+\+|ar)/\1/; s/ -Wmissing-variable-declarations//' \
        "$1/lib/pgxs/src/Makefile.global"
    sed -i '/^#define HAVE_XLOCALE_H/d' "$1"/include/{,server/}pg_config.h
}

pg_config_for_major() {
    is_supported "$1" || die "PostgreSQL $1 is not one of the supported versions: ${supported_majors[*]}"
    local debian=/usr/lib/postgresql/$1/bin/pg_config
    if is_complete_installation "$debian"; then
        echo "$debian"
    elif [[ -x /usr/lib/postgresql/$1/bin/postgres ]] || apt_offers "$1"; then
        install_debian_postgres "$1"
        echo "$debian"
    else
        local prefix
        prefix=$(conda_environment "postgresql-$1" "postgresql=$1" adapt_to_system_compiler)
        echo "$prefix/bin/pg_config"
    fi
}

# Sets pg_config and major from ASSERTIONS, PG (a major version), PG_CONFIG, or what the machine has.
choose_postgres() {
    if [[ -n ${ASSERTIONS:-} ]]; then
        major=${PG:-$(default_major)}
        pg_config=$(assertion_installation "$major")/bin/pg_config
    elif [[ -n ${PG:-} ]]; then
        pg_config=$(pg_config_for_major "$PG")
    elif [[ -n ${PG_CONFIG:-} ]]; then
        is_complete_installation "$PG_CONFIG" ||
            die "PG_CONFIG=$PG_CONFIG names no PostgreSQL with a server and development files"
        pg_config=$PG_CONFIG
    elif is_complete_installation pg_config && is_supported "$(major_of pg_config)"; then
        pg_config=pg_config
    else
        major=$(default_major)
        pg_config=$(pg_config_for_major "$major")
    fi
    pg_config=$("$pg_config" --bindir)/pg_config
    major=$(major_of "$pg_config")
}
