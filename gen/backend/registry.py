"""The back end of each architecture that a target can name."""

from collections.abc import Mapping
from typing import Any

from .aarch64.build import build_aarch64
from .aarch64.sources import aarch64_sources
from .aarch64.syntax import aarch64_lines
from .aarch64.wipe import wiped_aarch64
from .common.built import Backend
from .riscv.build import build_riscv
from .riscv.syntax import riscv_lines, riscv_sources
from .riscv.wipe import wiped_riscv
from .x86.build import build_x86
from .x86.mxcsr import unsteady_x86
from .x86.sources import x86_lines, x86_sources
from .x86.wipe import wiped_x86

BACKENDS: Mapping[str, Backend[Any]] = {
    "x86_64": Backend(build_x86, wiped_x86, x86_lines, x86_sources, unsteady_x86),
    "aarch64": Backend(build_aarch64, wiped_aarch64, aarch64_lines, aarch64_sources),
    "riscv64": Backend(build_riscv, wiped_riscv, riscv_lines, riscv_sources),
}
