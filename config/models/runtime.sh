#!/bin/sh
# Usage: runtime.sh FOLDER [ARCH]
# Fills FOLDER/include and FOLDER/lib with conda-forge's build of ONNX Runtime or, failing that, with
# the makers' release. ARCH is arm64 or amd64, and by default this machine's.
set -eu
# shellcheck source=config/models/download.sh
. "$(dirname "$0")/download.sh"

version=1.24.2
folder=$1

[ ! -d "$folder/lib" ] || exit 0

case ${2:-$(uname -m)} in
amd64 | x86_64)
    platform=linux-64 cpu=x64 sum=43725474ba5663642e17684717946693850e2005efbd724ac72da278fead25e6
    ;;
arm64 | aarch64)
    platform=linux-aarch64 cpu=aarch64
    sum=6715b3d19965a2a6981e78ed4ba24f17a8c30d2d26420dbed10aac7ceca0085e
    ;;
*)
    echo "ONNX Runtime has no release for this processor. Build it, and put it in $folder." >&2
    exit 1
    ;;
esac

from_conda_forge() {
    command -v micromamba >/dev/null &&
        micromamba create --quiet --yes --prefix "$work/conda" --override-channels \
            --channel conda-forge --platform $platform "onnxruntime-cpp=$version=*cpu*" &&
        mkdir -p "$work/runtime/lib" &&
        cp -R "$work/conda/include/onnxruntime/core/session" "$work/runtime/include" &&
        (cd "$work/conda/lib" &&
            cp -L libonnxruntime.so.1 libstdc++.so.6 libgcc_s.so.1 "$work/runtime/lib") &&
        ln -s libonnxruntime.so.1 "$work/runtime/lib/libonnxruntime.so"
}

from_makers() {
    releases=https://github.com/microsoft/onnxruntime/releases/download
    download "$releases/v$version/onnxruntime-linux-$cpu-$version.tgz" "$sum" "$work/release.tgz" &&
        rm -rf "$work/runtime" && mkdir "$work/runtime" &&
        tar -xzf "$work/release.tgz" -C "$work/runtime" --strip-components 1 --no-same-owner
}

mkdir -p "$(dirname "$folder")"
work=$(realpath "$(mktemp -d "$folder.XXXXXX")")
trap 'rm -rf "$work"' EXIT
if from_conda_forge || from_makers; then
    mv -T "$work/runtime" "$folder"
    echo "ONNX Runtime $version is in $folder."
else
    echo "Could not get ONNX Runtime. Unpack a release so that $folder has include and lib." >&2
    exit 1
fi
