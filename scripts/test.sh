#!/usr/bin/env bash
# Sets up .venv with the training and development packages, and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/environment.sh"
make_venv train,dev
install_qt_libraries
exec .venv/bin/python -m pytest "$@"
