# Shared by demo.sh and test.sh. It changes to the project's folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# make_venv [EXTRAS]: installs the project into .venv, unless it is there already as the project files ask.
make_venv() {
    local extras=${1:-} python=${PYTHON:-python3}
    local stamp=".venv/installed${extras:+-$extras}"
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "Python 3.11 or newer is needed. Set PYTHON to one, as in: PYTHON=python3.11 bash $0" >&2
        exit 2
    fi
    if [ ! -x .venv/bin/pip ] && ! "$python" -m venv .venv; then
        echo "On Debian or Ubuntu, run: sudo apt-get install python3-venv" >&2
        exit 2
    fi
    if ! cat pyproject.toml constraints.txt | cmp -s - "$stamp"; then
        echo "Installing into .venv. This takes a few minutes the first time." >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".${extras:+[$extras]}"
        cat pyproject.toml constraints.txt >"$stamp"
    fi
}

# install_qt_libraries: installs what Qt lacks on Debian or Ubuntu if that needs no password, or else says how.
install_qt_libraries() {
    command -v apt-get >/dev/null || return 0
    local missing=() as_root=() name
    for name in $(.venv/bin/python -c 'from gui.display import QT_PACKAGES; print(QT_PACKAGES)'); do
        [[ $(dpkg-query -W -f '${Status}' "$name" "${name}t64" 2>/dev/null) == *"ok installed"* ]] || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo -n)
    { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "${missing[@]}"; } >/dev/null 2>&1 ||
        { echo "Qt needs system libraries. Run: sudo apt-get install ${missing[*]}" >&2 && return 1; }
}
