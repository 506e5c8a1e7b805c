#!/bin/sh
# Usage: manual.sh PROGRAM [EMULATOR]
# Prints the man page: faced.1, with each command's --help in place of @COMMANDS@.
set -eu
program=$1
emulator=${2:-}
page=$(dirname "$0")/faced.1

# A help is its usage, then paragraphs, indented examples, and last its flags.
# shellcheck disable=SC2016 # the backticks are the help's own
to_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/" -e "s/'/\\\\(aq/g" \
        -e 's/`\([^`]*\)`/\\fB\1\\fR/g' | awk '
        function end_example() { if (example) print ".EE\n.RE"; example = 0 }
        sub(/^Usage: /, "") { print ".SS \"" $0 "\""; next }
        /^Flags:$/ { flags = 1; next }
        /^$/ { end_example(); gap = text; next }
        flags { sub(/^  /, ""); sub(/  +/, "\n\\\\\\&"); print ".TP\n.B " $0; next }
        gap { print ".PP"; gap = 0 }
        sub(/^  /, "") && !example { print ".RS\n.EX"; example = 1 }
        { print; text = 1 }
        END { end_example() }'
}

describe() {
    help=$($emulator "$program" "$@" --help)
    if [ "$(echo "$help" | head -n 1)" = Usage: ]; then
        for action in $(echo "$help" | awk '/^$/ { exit } NR > 1 { print $3 }'); do
            describe "$1" "$action"
        done
    else
        printf '%s\n' "$help" | to_roff
    fi
}

sed '/^@COMMANDS@$/,$d' "$page"
for command in $($emulator "$program" --help | awk '/^  [a-z]/ { print $1 }'); do
    describe "$command"
done
sed '1,/^@COMMANDS@$/d' "$page"
