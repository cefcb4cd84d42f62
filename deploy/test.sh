#!/bin/sh
# Sets up what is missing, and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
deploy/setup.sh test
exec .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
