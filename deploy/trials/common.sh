# shellcheck shell=bash
# What the trials of the package share. They run as root, and change nothing outside build/ and a temporary folder.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
python=${PYTHON:-python3}
version=$("$python" -c 'import sys; print(*sys.version_info[:2], sep=".")')
suite=$(awk -v version="$version" '$1 == version { print $2 }' "$checkout/deploy/package/releases")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

step() { echo "== $*"; }

# kept NAME COMMAND...: has the command fill a folder, which is its last argument, unless an earlier run has.
kept() {
    local folder=$checkout/build/$1
    if [ ! -d "$folder" ]; then
        rm -rf --one-file-system "$folder.part"
        mkdir -p "$folder.part"
        "${@:2}" "$folder.part" >"$folder.log" 2>&1 || { tail "$folder.log" && exit 1; } >&2
        mv "$folder.part" "$folder"
    fi
    echo "$folder"
}

# inside ROOT COMMAND...: runs it there, with mounts and processes that end when it does.
inside() {
    unshare --pid --fork --mount-proc="$1/proc" chroot "$1" \
        env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive "${@:2}"
}

bootstrap() {
    unshare --mount debootstrap --variant=minbase "$suite" "$1" &&
        printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d" &&
        echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/quick"
}

# offline COMMAND...: runs it with no network but a loopback of its own.
offline() {
    unshare --net bash -ec 'ip link set lo up; "$@"' - "$@"
}
export -f inside

# package ARCH [FILE]: the package that is given, or else a new one.
package() {
    if [ -n "${2:-}" ]; then
        realpath "$2"
    else
        PYTHON=$python COMPRESSION=zstd OUT=$work "$checkout/deploy/build-deb" "$1"
    fi
}

# next_revision FILE OUT: the same files under a higher version.
next_revision() {
    dpkg-deb --raw-extract "$1" "$work/next"
    sed -i 's/^Version: .*/&.1/' "$work/next/DEBIAN/control"
    dpkg-deb --root-owner-group -Zzstd -z1 --build "$work/next" "$2" >/dev/null
    rm -r "$work/next"
}
