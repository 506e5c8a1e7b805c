#!/bin/sh
# Installs the missing Debian or Ubuntu packages of the named lists in config/packages. A list
# called NAME also takes in every NAME-*.txt. "a|b" means the first that the system offers, and a
# trailing "|" makes the line optional.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "No apt-get here: install the equivalents of config/packages/ ($*) yourself." >&2
    exit 0
fi

installed() {
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

offered() {
    LC_ALL=C apt-cache policy "$1" | grep -q 'Candidate: [0-9]'
}

# Prints the first of the choices in $2 that passes the check $1.
first() {
    for choice in $(echo "$2" | tr '|' ' '); do
        if "$1" "$choice"; then
            echo "$choice"
            return 0
        fi
    done
    return 1
}

# A fresh system is often busy with its own upgrades, so this waits for the lock.
apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

missing=
for list in "$@"; do
    prefix=$(dirname "$0")/packages/$list
    lines=$(grep -hsv '^#' "$prefix.txt" "$prefix"-*.txt || true)
    for line in $lines; do
        first installed "$line" >/dev/null || missing="$missing $line"
    done
done

needed=false
for line in $missing; do
    case $line in
    *'|') if first offered "$line" >/dev/null; then needed=true; fi ;;
    *) needed=true ;;
    esac
done
$needed || exit 0

if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: $(realpath "$0") $*" >&2
    exit 1
fi

# One unreachable source among several is no reason to stop.
apt_get update || true
set --
for line in $missing; do
    if package=$(first offered "$line"); then
        set -- "$@" "$package"
    elif [ "${line%|}" = "$line" ]; then
        echo "apt offers no package $line, which faced needs. Check its sources." >&2
        exit 1
    fi
done
echo "Installing $*"
apt_get install -y --no-install-recommends "$@"
