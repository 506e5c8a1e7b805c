#!/bin/sh
# Usage: install.sh FOLDER [SOURCE]
# Fills a models folder with the files of pinned.txt, from the folder SOURCE or else from their
# makers, and with the networks that are made from them.
set -eu
here=$(dirname "$0")
# shellcheck source=config/models/download.sh
. "$here/download.sh"

folder=$1
source=${2:-}
liveness=2.7_80x80_MiniFASNetV2.pth
mkdir -p "$folder"

# fetch NAME SHA256 URLS
fetch() {
    if [ -n "$source" ]; then
        install -m 644 "$source/$1" "$folder/$1.part" && accept "$folder/$1.part" "$2" "$folder/$1"
    else
        download "$3" "$2" "$folder/$1"
    fi
}

# convert SCRIPT MAKERS_FILE NETWORK
convert() {
    if [ -z "$(find "$folder" -maxdepth 1 -name "$3" -newer "$here/$1")" ]; then
        "${PYTHON:-python3}" -B "$here/$1" "$folder/$2" "$folder/$3.part"
        mv "$folder/$3.part" "$folder/$3"
    fi
}

grep -v '^#' "$here/pinned.txt" | while read -r sum urls; do
    name=${urls##*/}
    if has_checksum "$folder/$name" "$sum" || fetch "$name" "$sum" "$urls"; then
        [ "$name" != "$liveness" ] || convert convert_minifasnet.py "$name" minifasnet.onnx
    else
        echo "Get the files in $here/pinned.txt elsewhere and name their folder:" \
            "make models FROM=folder, or faced-models --from folder" >&2
        [ "$name" = "$liveness" ] || exit 1
        echo "Everything but liveness works without $name." >&2
    fi
done

convert rewrite_sface.py face_recognition_sface_2021dec_int8bq.onnx sface.onnx
cp "$here/sface.ini" "$folder"
echo "The face models are in $folder."
