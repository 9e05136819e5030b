#!/usr/bin/env bash
# Sets up .venv without torch and runs the demo. Arguments go to `bicap demo`.
source "$(dirname "$0")/environment.sh"
make_venv
if [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] || [[ " $* " == *" --screenshot"* ]]; then
    install_qt_libraries || set -- "$@" --headless
fi
bicap=$PWD/.venv/bin/bicap
cd -- "$OLDPWD"
exec "$bicap" demo "$@"
