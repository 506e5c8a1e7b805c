# shellcheck shell=sh
# Functions for the scripts that fetch pinned files.

# has_checksum FILE SHA256
has_checksum() {
    [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

# accept CANDIDATE SHA256 FILE: renames CANDIDATE to FILE if it is right, and removes it if not.
accept() {
    if has_checksum "$1" "$2"; then
        mv "$1" "$3"
    else
        echo "Refused $(basename "$3"): its SHA-256 is not $2." >&2
        rm -f "$1"
        return 1
    fi
}

# download URL SHA256 FILE
download() {
    echo "Downloading $1"
    curl --fail --silent --show-error --location --proto =https --connect-timeout 10 \
        --speed-limit 1000 --speed-time 30 --output "$3.part" "$1" && accept "$3.part" "$2" "$3"
}
