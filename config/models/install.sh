#!/bin/sh
# Usage: install.sh FOLDER [SOURCE]
# Fills a models folder with the files of pinned.txt, from the folder SOURCE or else from their
# makers, and with the default network and its manifest.
set -eu
here=$(dirname "$0")
# shellcheck source=config/models/download.sh
. "$here/download.sh"

folder=$1
source=${2:-}
mkdir -p "$folder"

grep -v '^#' "$here/pinned.txt" | while read -r sum urls; do
    name=${urls##*/}
    if has_checksum "$folder/$name" "$sum"; then
        continue
    elif [ -n "$source" ]; then
        install -m 644 "$source/$name" "$folder/$name.part"
        accept "$folder/$name.part" "$sum" "$folder/$name"
    elif ! download "$urls" "$sum" "$folder/$name"; then
        echo "Get the files in $here/pinned.txt elsewhere and name their folder:" \
            "make models FROM=folder, or faced-models --from folder" >&2
        exit 1
    fi
done

if [ -z "$(find "$folder" -maxdepth 1 -name sface.onnx -newer "$here/rewrite_sface.py")" ]; then
    "${PYTHON:-python3}" "$here/rewrite_sface.py" \
        "$folder/face_recognition_sface_2021dec_int8bq.onnx" "$folder/sface.onnx.part"
    mv "$folder/sface.onnx.part" "$folder/sface.onnx"
fi
cp "$here/sface.ini" "$folder"
echo "The face models are in $folder."
