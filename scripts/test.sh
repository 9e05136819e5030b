#!/usr/bin/env bash
# Sets up .venv with the training and development packages, and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/environment.sh"
make_venv train,dev
install_qt_libraries
# Two workers with one thread each, since many tests only wait on streams.
OMP_NUM_THREADS=1 exec .venv/bin/python -m pytest -n 2 --dist loadfile "$@"
