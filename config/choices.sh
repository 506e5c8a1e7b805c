# shellcheck shell=sh
# Functions for the lines of config/packages. "a|b" means the first that apt offers, and a trailing
# "|" makes the line optional.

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

# Prints a package for each line, with a space before it.
choose() {
    for line in "$@"; do
        if package=$(first offered "$line"); then
            printf ' %s' "$package"
        elif [ "${line%|}" = "$line" ]; then
            echo "apt offers no package $line, which faced needs. Check its sources." >&2
            return 1
        fi
    done
}
