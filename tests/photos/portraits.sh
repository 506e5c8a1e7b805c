#!/bin/sh
# Usage: portraits.sh FOLDER
# Puts two public-domain portraits in FOLDER. tests/harness/portraits.py credits them. Their packages
# are unpacked and not installed, which needs no root and spares scikit-image's dependencies.
set -eu
folder=$1

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Where apt's lists are missing or stale, fresh ones go in a folder of our own.
download() (
    cd "$work"
    apt-get -qq download "$1" 2>/dev/null && exit
    mkdir -p lists/partial
    apt="apt-get -qq -o Dir::State::Lists=$work/lists -o Dir::Cache=$work"
    $apt update || true
    $apt download "$1"
)

# take PACKAGE FILE
take() {
    if [ -f "$folder/${2##*/}" ]; then
        return
    elif [ -f "$2" ]; then
        cp "$2" "$folder"
    elif command -v apt-get >/dev/null && download "$1"; then
        dpkg-deb --fsys-tarfile "$work/$1"_*.deb | tar -x -C "$work" ".$2"
        cp "$work$2" "$folder"
    else
        echo "Could not get Debian's package $1. Copy its ${2##*/} to $folder yourself." >&2
        exit 1
    fi
}

mkdir -p "$folder"
take python-matplotlib-data /usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg
take python3-skimage /usr/lib/python3/dist-packages/skimage/data/astronaut.png
