#!/bin/sh
# `make models`, for someone who has only the installed program.
set -eu
folder='@MODELS@'
scripts='@PREFIX@/share/faced/get-models'
source=

usage() {
    cat <<END
Usage: faced-models [--from DIR] [--to DIR]

Downloads the face models from their makers, checks their SHA-256, and prepares them for faced.
A running daemon finds them without a restart. Needs curl and python3-onnx.

Flags:
  --from DIR  copy the makers' files from this folder, and download nothing
  --to DIR    the models folder (default $folder)

The files are listed in $scripts/pinned.txt.
END
}

while [ $# -gt 0 ]; do
    case $1:${2:+value} in
    --from:value) source=$2 ;;
    --to:value) folder=$2 ;;
    --help:* | -h:*) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift 2
done

# The system's own interpreter is the one that sees the system's Python packages.
export PYTHON="${PYTHON:-/usr/bin/python3}"
if ! "$PYTHON" -c 'import onnx' 2>/dev/null; then
    echo "faced-models: $PYTHON has no onnx. Run: apt install curl python3-onnx" >&2
    exit 1
fi
# The service's user must be able to read them.
umask 022
exec sh "$scripts/install.sh" "$folder" "$source"
