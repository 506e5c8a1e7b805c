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

# download URLS SHA256 FILE: takes the first of the addresses that gives the right bytes.
download() {
    for url in $1; do
        echo "Downloading $url"
        curl --fail --silent --show-error --location --proto =https --connect-timeout 10 \
            --speed-limit 1000 --speed-time 30 --output "$3.part" "$url" &&
            accept "$3.part" "$2" "$3" && return
    done
    return 1
}
