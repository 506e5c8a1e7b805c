"""as_the_unit.py UNIT COMMAND...: runs a command under the system-call filters of a systemd unit,
where there is no systemd to start it."""

import errno
import mmap
import os
import re
import subprocess
import sys
from pathlib import Path

import seccomp


def expand(names):
    for name in names:
        if name.startswith("@"):
            listing = subprocess.check_output(
                ["systemd-analyze", "syscall-filter", name], text=True
            )
            yield from expand(re.findall(r"^ +([@\w-]+)$", listing, re.MULTILINE))
        else:
            yield name


def main(unit, *command):
    allowed = set()
    for deny, names in re.findall(r"SystemCallFilter=(~?)(.*)", Path(unit).read_text()):
        calls = set(expand(names.split()))
        allowed = allowed - calls if deny else allowed | calls
    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for name in allowed:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            calls.add_rule(seccomp.ALLOW, name)

    # MemoryDenyWriteExecute
    memory = seccomp.SyscallFilter(seccomp.ALLOW)
    for name, bits in ("mmap", mmap.PROT_WRITE | mmap.PROT_EXEC), ("mprotect", mmap.PROT_EXEC):
        memory.add_rule(
            seccomp.ERRNO(errno.EPERM), name, seccomp.Arg(2, seccomp.MASKED_EQ, bits, bits)
        )
    memory.load()
    calls.load()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
