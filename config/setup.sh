#!/bin/sh
# Installs the missing Debian or Ubuntu packages of the named lists in config/packages. A list
# called NAME also takes in every NAME-*.txt. choices.sh explains their lines.
set -eu
# shellcheck source=config/choices.sh
. "$(dirname "$0")/choices.sh"

if ! command -v apt-get >/dev/null; then
    echo "No apt-get here: install the equivalents of config/packages/ ($*) yourself." >&2
    exit 0
fi

# A fresh system is often busy with its own upgrades, so this waits for the lock.
apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
    awk '$1 == "installed" { printf "%s ", $2 }')
missing=
needed=false
for list in "$@"; do
    prefix=$(dirname "$0")/packages/$list
    lines=$(grep -hsv '^#' "$prefix.txt" "$prefix"-*.txt || true)
    for line in $lines; do
        first "$installed" "$line" >/dev/null && continue
        missing="$missing $line"
        [ "${line%|}" != "$line" ] || needed=true
    done
done
[ -n "$missing" ] || exit 0
$needed || [ -n "$(offered "$missing")" ] || exit 0

if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: $(realpath "$0") $*" >&2
    exit 1
fi

# One unreachable source among several is no reason to stop.
apt_get update || true
# shellcheck disable=SC2086 # a word for each
packages=$(choose $missing)
echo "Installing$packages"
# shellcheck disable=SC2086
apt_get install -y --no-install-recommends $packages
