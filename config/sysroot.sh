#!/bin/sh
# Usage: sysroot.sh ARCH FOLDER PACKAGE...
# Unpacks packages of another Debian architecture, with all that they depend on, into FOLDER. They
# come from this system's apt sources, and are written as in config/packages. It needs no root, runs
# none of their scripts, and leaves this system's packages alone.
set -eu
# shellcheck source=config/choices.sh
. "$(dirname "$0")/choices.sh"

arch=$1
folder=$2
shift 2
wanted=$*
[ "$(cat "$folder/wanted" 2>/dev/null)" != "$wanted" ] || exit 0

mkdir -p "$(dirname "$folder")"
work=$(realpath "$(mktemp -d "$folder.XXXXXX")")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"

# An apt of its own, to which nothing is installed. It has the system's settings but not its hooks.
{
    apt-config dump | grep -v '^APT::Architecture\|-Invoke'
    cat <<END
Dir::Etc::Parts "$work/lists/partial";
Dir::Etc::Main "/dev/null";
Dir::State "$work";
Dir::State::status "/dev/null";
Dir::Cache "$work";
Dir::Cache::pkgcache "pkgcache.bin";
APT::Architecture "$arch";
APT::Architectures "$arch";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::GzipIndexes "false";
Debug::NoLocking "true";
END
} >"$work/apt.conf"
export APT_CONFIG="$work/apt.conf"

echo "Unpacking $arch packages into $folder"
apt-get -qq update || true
if [ -z "$(offered libc6)" ]; then
    echo "apt's sources offer no $arch packages. On Ubuntu, add its ports archive to them." >&2
    exit 1
fi
# shellcheck disable=SC2086 # a word for each
packages=$(choose $wanted)
# shellcheck disable=SC2086
apt-get -qq install --yes --download-only --no-install-recommends $packages

cd "$work/root"
mkdir -p usr/bin usr/lib usr/sbin
ln -s usr/bin usr/lib usr/sbin .
# shellcheck disable=SC2016 # for the inner shell
find ../archives -name '*.deb' -print0 | xargs -0 -n1 -P"$(nproc)" sh -c '
    dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --no-same-owner \
        --exclude=./usr/share/doc --exclude=./usr/share/locale --exclude=./usr/share/man || exit
    dpkg-deb --info "$0" shlibs >>shlibs 2>/dev/null || true'
# What update-alternatives would do for OpenBLAS.
for variant in usr/lib/*/openblas-pthread usr/include/*/openblas-pthread; do
    [ ! -d "$variant" ] || cp -Rsn "$PWD/$variant/." "$variant/.."
done
for file in usr/lib/*/pkgconfig/*-openblas.pc; do
    [ ! -L "$file" ] || cp -Pn "$file" "${file%-openblas.pc}.pc"
done
# No link may lead out of the folder, nor depend on where that is.
find . -type l -lname '/*' | while read -r link; do
    target=$(readlink "$link")
    ln -sfnr ".${target#"$PWD"}" "$link"
done
echo "$wanted" >wanted
cd - >/dev/null
rm -rf "$folder"
mv "$work/root" "$folder"
