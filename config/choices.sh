# shellcheck shell=sh
# Functions for the lines of config/packages. "a|b" means the first that apt offers, and a trailing
# "|" makes the line optional.

# Prints those packages of the lines that apt offers. One call asks for all, since each is slow.
offered() {
    echo "$*" | tr '|' ' ' | LC_ALL=C xargs apt-cache policy |
        awk -F: '/^[^ ]/ { name = $1 } /Candidate: [0-9]/ { printf "%s ", name }'
}

# first PACKAGES LINE: prints the first of the line's choices that is among the packages.
first() {
    for choice in $(echo "$2" | tr '|' ' '); do
        case " $1 " in *" $choice "*) echo "$choice" && return ;; esac
    done
    return 1
}

# Prints a package for each line, with a space before it.
choose() {
    offers=$(offered "$@")
    for line in "$@"; do
        if package=$(first "$offers" "$line"); then
            printf ' %s' "$package"
        elif [ "${line%|}" = "$line" ]; then
            echo "apt offers no package $line, which faced needs. Check its sources." >&2
            return 1
        fi
    done
}
