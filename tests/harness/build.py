"""Builds what a selection of tests needs."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import TOP, HarnessError, programs

JOBS = f"-j{os.cpu_count() or 1}"


@dataclass(frozen=True)
class Build:
    arch: str
    folder: Path
    meson_options: tuple[str, ...] = ()

    @property
    def programs(self) -> Path:
        return self.folder / "programs"

    def make(self, targets: list[str]) -> None:
        """Brings spile, the workloads and any further targets up to date."""
        if self.arch == "aarch64":
            run_quietly("scripts/cross-build", JOBS)
        else:
            if not (self.folder / "build.ninja").exists():
                run_quietly("meson", "setup", str(self.folder), *self.meson_options)
            elif targets:
                # The unit tests' library may have been installed since the build was set up.
                run_quietly("meson", "setup", "--reconfigure", str(self.folder))
            run_quietly("ninja", "-C", str(self.folder), JOBS, "spile", *targets)
        programs.write_build_file(self.programs, self.arch)
        run_quietly("ninja", "-C", str(self.programs), JOBS)


NATIVE = Build("x86_64", TOP / "build")
ARM64 = Build("aarch64", TOP / "build-arm64")
SANITIZED = Build(
    "x86_64",
    TOP / "build-sanitize",
    ("-Db_sanitize=address,undefined", "-Dc_args=-fno-sanitize-recover=all"),
)


def run_quietly(*command: str) -> None:
    """Runs a command at the top of the tree, showing its output only if it fails."""
    result = subprocess.run(
        command, cwd=TOP, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode:
        shown = [line for line in result.stdout.splitlines() if not line.startswith("[")]
        raise HarnessError("\n".join([f"`{' '.join(command)}` failed:", *shown]))
