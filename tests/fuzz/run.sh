#!/bin/sh
# run.sh FUZZER SECONDS TARGET: fuzzes one target, and prints one line or what went wrong.
set -eu
fuzzer=$1 seconds=$2 target=$3
folder=$(dirname "$fuzzer")
corpus=$folder/corpus/$target log=$folder/$target.log
mkdir -p "$corpus"

# The daemon's threads free memory after an input has ended, so its leaks are sought only at exit.
leaks=1
[ "$target" != request ] || leaks=0

if OPENBLAS_NUM_THREADS=1 "$fuzzer" --target="$target" --seeds="$corpus" -max_total_time="$seconds" \
    -timeout=30 -detect_leaks=$leaks -artifact_prefix="$folder/$target-" "$corpus" >"$log" 2>&1; then
    echo "$target: $(grep '^Done' "$log")"
else
    grep -v '^#[0-9]' "$log" | tail -n 60
    echo "$target: failed"
    exit 1
fi
