#!/bin/sh
# Usage: machine.sh ROOT COMMAND FILE...
# Runs a shell command on an emulated ARM64 machine with no network and no disk. Its memory holds
# the unpacked packages in ROOT, and the FILEs of the checkout in /faced. $KERNEL names another
# kernel than ROOT's.
set -eu
root=$1
command=$2
shift 2
kernel=${KERNEL:-$(echo "$root"/boot/vmlinuz-*)}
passed="The command succeeded."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/own/faced" "$work/own/dev" "$work/own/proc" "$work/own/sys" "$work/own/tmp"
cp -RL --parents "$@" "$work/own/faced"
cat >"$work/own/init" <<END
#!/bin/busybox sh
export PATH=/usr/bin:/usr/sbin TERM=dumb
/bin/busybox --install -s /usr/sbin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
ip link set lo up
uname -rm; grep -m 1 KernelPageSize /proc/self/smaps
cd /faced && ($command) && echo "$passed"
busybox poweroff -f
END
chmod +x "$work/own/init"

# The kernel unpacks one archive after the other.
archive() (
    cd "$1"
    find . \( -path ./boot -o -path ./usr/lib/modules -o -path ./usr/include -o -name '*.a' \) \
        -prune -o -print | cpio --quiet --create --format=newc --owner=0:0
)
{ archive "$root" && archive "$work/own"; } >"$work/initrd"

qemu-system-aarch64 -machine virt -cpu "${QEMU_CPU:-cortex-a76}" -smp 2 -m 4G -nic none \
    -nographic -no-reboot -kernel "$kernel" -initrd "$work/initrd" \
    -append 'console=ttyAMA0 quiet panic=-1' </dev/null | tee "$work/log"
grep -q "^$passed" "$work/log"
