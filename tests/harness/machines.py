"""The machines that tests run on: this one, and QEMU guests with Debian's kernels."""

import contextlib
import lzma
import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from . import HARNESS

MEMORY = "3G"
BOOT_MODULES = ["virtio_pci", "virtio_console", "virtiofs", "overlay"]
QEMU = {
    "x86_64": ["qemu-system-x86_64", "-machine", "q35"],
    "aarch64": ["qemu-system-aarch64", "-machine", "virt"],
}
PROCESSOR = {
    # With fast string instructions, memory is copied and cleared a byte at a time.
    "x86_64": "max,la57=off,erms=off,fsrm=off",
    # The architected pointer-authentication cipher and SVE are very slow to emulate.
    "aarch64": "max,pauth-impdef=on,sve=off",
}
# An overlay cannot cross a submount.
VIRTIOFSD = ["/usr/libexec/virtiofsd", "--no-announce-submounts"]
QEMU_7_VIRTIOFSD = ["/usr/lib/qemu/virtiofsd"]
CONSOLE = {"x86_64": "ttyS0", "aarch64": "ttyAMA0"}


@dataclass(frozen=True)
class Machine:
    name: str
    arch: str
    system: str = ""  # its name for fetch-system; the host has none
    kernel_arguments: str = ""
    processor: str = ""  # for QEMU, if it is not the usual one
    is_sanitized: bool = False
    stands_for: str = ""  # the machine whose tests it runs, if it has none of its own
    is_on_request: bool = False  # it runs only if --on names it

    @property
    def role(self) -> str:
        """Its name to the tests."""
        return self.stands_for or self.name

    def fetch(self) -> Path:
        """The folder that holds the guest's own files, which are downloaded on first use."""
        return Path(_output_of(str(HARNESS / "fetch-system"), self.system).strip())


MACHINES = {
    machine.name: machine
    for machine in [
        Machine("host", "x86_64"),
        Machine("sanitized", "x86_64", is_sanitized=True, stands_for="host"),
        Machine("6.1", "x86_64", "6.1"),
        Machine("6.12", "x86_64", "6.12"),
        Machine("preempt", "x86_64", "6.12", "preempt=full"),
        Machine("newest", "x86_64", "newest"),
        Machine("arm64", "aarch64", "arm64"),
        Machine("newest-arm64", "aarch64", "newest-arm64", stands_for="arm64", is_on_request=True),
        Machine("arm64-sve", "aarch64", "arm64", processor="max,pauth-impdef=on,sve256=on",
                stands_for="arm64", is_on_request=True),
    ]
}


class Run:
    """A shell command that is running on a machine. Its output and errors come on one pipe."""

    def __init__(self, process: subprocess.Popen[bytes], folder: Path | None = None) -> None:
        assert process.stdout
        self.output = process.stdout
        self._process = process
        self._folder = folder

    def stop(self) -> None:
        self._process.terminate()

    def wait(self) -> int | None:
        """The command's exit status, or None if the guest died first."""
        status = self._process.wait()
        if not self._folder:
            return status
        reported = self._read("status")
        return int(reported) if reported else None

    def console(self) -> str:
        """The last that the guest's kernel and QEMU said, after the heading of any crash."""
        lines = (self._read("console") + self._read("qemu")).splitlines()
        headings = [line for line in lines[:-60] if "[#1]" in line or "soft lockup" in line]
        return "\n".join(headings + lines[-60:])

    def _read(self, name: str) -> str:
        if not self._folder or not (self._folder / name).exists():
            return ""
        return (self._folder / name).read_text(errors="replace")


@contextlib.contextmanager
def start(machine: Machine, command: str) -> Iterator[Run]:
    """Runs a command, booting a guest for it if need be. Nothing outlives the block."""
    with contextlib.ExitStack() as stack:
        if machine.system:
            yield _boot(stack, machine, command)
        else:
            yield Run(_spawn(stack, ["sh", "-c", command], subprocess.STDOUT))


def _output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _spawn(
    stack: contextlib.ExitStack, command: list[str], errors: int, keep: tuple[int, ...] = ()
) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, pass_fds=keep
    )
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process


def _boot(stack: contextlib.ExitStack, machine: Machine, command: str) -> Run:
    system = machine.fetch()
    kernel = next(system.glob("boot/vmlinuz-*"))
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spile-guest.")))
    initrd = _make_initrd(folder, system, kernel.name.removeprefix("vmlinuz-"), command)
    # QEMU translates code again for each address that it runs at, so programs get fixed ones.
    arguments = (
        f"console={CONSOLE[machine.arch]} quiet norandmaps oops=panic panic=-1 cryptomgr.notests "
        f"softlockup_panic=1 watchdog_thresh=20 no_timer_check {machine.kernel_arguments}"
    )
    qemu = [
        *QEMU[machine.arch],
        *("-cpu", machine.processor or PROCESSOR[machine.arch]),
        # With a thread for each CPU, one can run code that the other has already patched. A kernel
        # that patches itself, as kprobes and ftrace make it, then locks up or oopses.
        *("-accel", "tcg,thread=single", "-smp", os.environ.get("SPILE_GUEST_CPUS", "2")),
        *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
        *("-m", MEMORY, "-object", f"memory-backend-memfd,id=memory,size={MEMORY},share=on"),
        *("-numa", "node,memdev=memory"),
        *_share(stack, folder, "host", Path("/")),
        *_share(stack, folder, "system", system),
        *("-serial", f"file:{folder}/console", "-device", "virtio-serial-pci"),
        *_port("output", Path("/dev/stdout")),
        *_port("status", folder / "status"),
        *("-kernel", str(kernel), "-initrd", str(initrd), "-append", arguments),
    ]
    with open(folder / "qemu", "wb") as errors:
        return Run(_spawn(stack, qemu, errors.fileno()), folder)


def _port(name: str, path: Path) -> list[str]:
    return ["-chardev", f"file,id={name},path={path}", "-device", f"virtserialport,chardev={name}"]


def _share(stack: contextlib.ExitStack, folder: Path, tag: str, source: Path) -> list[str]:
    """Serves a folder over virtiofs, and returns QEMU's options for it."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / tag))
        listener.listen()
        server = [
            *(VIRTIOFSD if Path(VIRTIOFSD[0]).exists() else QEMU_7_VIRTIOFSD),
            f"--fd={listener.fileno()}",
            *("-o", f"source={source},cache=always,sandbox=chroot"),
            *("--rlimit-nofile=0", "--thread-pool-size=0"),
        ]
        _spawn(stack, server, subprocess.DEVNULL, (listener.fileno(),))
    return [
        *("-chardev", f"socket,id={tag},path={folder / tag}"),
        *("-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"),
    ]


def _boot_modules(system: Path, release: str) -> list[Path]:
    """The modules that mounting the root takes, in the order to load them."""
    steps = _output_of(
        *("/sbin/modprobe", "--dirname", str(system / "usr"), "--set-version", release),
        *("--show-depends", "--all", *BOOT_MODULES),
    )
    paths = [Path(step.split()[1]) for step in steps.splitlines() if step.startswith("insmod")]
    return list(dict.fromkeys(paths))


def _make_initrd(folder: Path, system: Path, release: str, command: str) -> Path:
    root = folder / "initrd"
    (root / "bin").mkdir(parents=True)
    (root / "modules").mkdir()
    own_busybox = system / "usr/bin/busybox"
    shutil.copy(own_busybox if own_busybox.exists() else "/bin/busybox", root / "bin")
    shutil.copy(HARNESS / "init", root)
    (root / "command").write_text(command)
    for order, module in enumerate(_boot_modules(system, release)):
        image = module.read_bytes()
        if module.suffix == ".xz":
            image = lzma.decompress(image)
        (root / "modules" / f"{order:02}.ko").write_bytes(image)

    archive = folder / "initrd.cpio"
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    cpio = ["cpio", "--create", "--format=newc", "--quiet", "-O", str(archive)]
    subprocess.run(cpio, input=names, text=True, cwd=root, check=True)
    return archive
