#!/bin/sh
# Installs what is missing: Debian's packages, then the virtual environment in .venv.
# Usage: deploy/setup.sh [test]
set -eu
cd "$(dirname "$0")/.."

packages="python3 python3-venv libzbar0 tesseract-ocr mosquitto"
project=.
if [ "${1:-}" = test ]; then
    packages="$packages chromium fonts-dejavu-core tesseract-ocr-srp samba smbclient systemd debootstrap iproute2"
    project=".[test]"
fi

missing=""
for package in $packages; do
    # From Debian 13 on, a library's package may provide its old name under a new one.
    dpkg-query -W -f '${db:Status-Status}\n' "$package" "${package}t64" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
if [ -n "$missing" ]; then
    echo "Installing Debian packages:$missing"
    [ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
    $sudo apt-get update
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
fi

[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
installed=".venv/installed-${1:-run}.toml"
if ! cmp -s pyproject.toml "$installed"; then
    echo "Installing gradebox into .venv"
    .venv/bin/pip install --editable "$project"
    cp pyproject.toml "$installed"
fi
