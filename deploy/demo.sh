#!/bin/sh
# Sets up what is missing, and runs the demo. Arguments go to `gradebox demo`.
set -eu
cd "$(dirname "$0")/.."
deploy/setup.sh
exec .venv/bin/gradebox demo "$@"
