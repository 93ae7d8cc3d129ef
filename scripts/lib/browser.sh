# Sets PG_MARGIN_BROWSER, unless the user has, to the command that the test of the report's page
# starts. The page is the same on every version of PostgreSQL, so it is tested on the default one.
need_browser() {
    [[ -z ${PG_MARGIN_BROWSER:-} ]] && ((major == $(default_major))) || return 0
    if ! command -v chromium-headless-shell >/dev/null; then
        # Ubuntu has Chromium only as a snap.
        grep -qsx 'ID=debian' /etc/os-release || return 0
        need_packages chromium-headless-shell fonts-dejavu-core
    fi
    export PG_MARGIN_BROWSER=chromium-headless-shell
    # Root here means a container, as a rule, where the browser cannot make a sandbox of its own.
    ((EUID != 0)) || PG_MARGIN_BROWSER+=' --no-sandbox'
}
