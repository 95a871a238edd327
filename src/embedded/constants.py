#!/usr/bin/env python3
"""constants.py OUTPUT COMPILER...: writes the table of the constants of libc and the kernel's UAPI.

The table names each macro, so its values are those of the machine that the build is for. The
compiler says which macros are whole numbers: it is asked again without those that it refuses.
"""

import re
import subprocess
import sys
from pathlib import Path

HEADERS = """
dirent.h elf.h errno.h fcntl.h limits.h poll.h sched.h signal.h stdint.h termios.h time.h
    unistd.h net/if.h net/if_arp.h netinet/in.h netinet/ip.h netinet/ip_icmp.h netinet/icmp6.h
    netinet/tcp.h netinet/udp.h sys/epoll.h sys/eventfd.h sys/file.h sys/inotify.h sys/ioctl.h
    sys/ipc.h sys/mman.h sys/mount.h sys/msg.h sys/personality.h sys/prctl.h sys/ptrace.h
    sys/resource.h sys/sem.h sys/shm.h sys/socket.h sys/stat.h sys/statvfs.h sys/syscall.h
    sys/time.h sys/timerfd.h sys/un.h sys/wait.h sys/xattr.h linux/audit.h linux/capability.h
    linux/falloc.h linux/futex.h linux/if_ether.h linux/if_packet.h linux/input-event-codes.h
    linux/kvm.h linux/magic.h linux/major.h linux/netfilter.h linux/netlink.h linux/nfs4.h
    linux/perf_event.h linux/rtnetlink.h linux/seccomp.h linux/sockios.h""".split()
INCLUDES = "".join(f"#include <{header}>\n" for header in HEADERS)
MACRO = re.compile(r"^#define ((?:[A-Z]|__NR_|__W|_IOC_)\w{1,40}) \S", re.MULTILINE)


def compile_text(compiler: list[str], text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*compiler, "-D_GNU_SOURCE", "-w", "-xc", *flags, "-"], input=text,
                          text=True, capture_output=True)


def whole_numbers(compiler: list[str], names: list[str]) -> list[str]:
    while True:
        tests = "".join(f"enum {{ test{at} = ({name}) | 0 }};\n" for at, name in enumerate(names))
        result = compile_text(compiler, f'{INCLUDES}#line 1 "tests"\n{tests}', "-fsyntax-only")
        if result.returncode == 0:
            return names
        refused = {int(line) - 1 for line in re.findall(r"^tests:(\d+):", result.stderr, re.M)}
        if not refused:
            sys.exit(result.stderr)
        names = [name for at, name in enumerate(names) if at not in refused]


def main(output: str, *words: str) -> None:
    compiler = list(words)
    if "clang" in compile_text(compiler, "", "-E", "-dM").stdout:
        compiler.append("-ferror-limit=0")
    macros = MACRO.findall(compile_text(compiler, INCLUDES, "-E", "-dM").stdout)
    rows = "".join(f'{{ "{name}", (long)({name}) }},\n'
                   for name in whole_numbers(compiler, sorted(macros)))
    Path(output).write_text(
        f'#pragma GCC diagnostic ignored "-Wdeprecated-declarations"\n{INCLUDES}'
        "const struct { char name[48]; long value; } c_constants[] = {\n"
        f"{rows}}};\n"
        "const size_t c_constant_count = sizeof(c_constants) / sizeof(*c_constants);\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
