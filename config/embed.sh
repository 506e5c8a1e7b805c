#!/bin/sh
# Prints a C file that compiles the given files into the program, for server/base/embedded.h.
set -eu

echo '#include "server/base/embedded.h"'
number=0
for file in "$@"; do
    number=$((number + 1))
    printf '__asm__(".pushsection .rodata\\nembedded_%s: .incbin \\"%s\\"\\n.byte 0\\n.popsection");\n' \
        "$number" "$file"
    echo "extern const char embedded_${number}[] __attribute__((visibility(\"hidden\")));"
done
echo 'const EmbeddedFile embedded_files[] = {'
number=0
for file in "$@"; do
    number=$((number + 1))
    echo "    {\"$file\", embedded_$number, $(wc -c <"$file")},"
done
echo '    {0}};'
