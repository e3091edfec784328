"""The CPU that the benchmark runs on."""

import platform
from dataclasses import dataclass
from pathlib import Path

from lanegen.gen.errors import UserError


@dataclass(frozen=True)
class Host:
    name: str
    intel: bool
    features: frozenset[str]


def read_host() -> Host:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UserError("", "", "the benchmark needs Linux on x86-64")
    first_cpu = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    info = {key.strip(): value.strip() for key, _, value in pairs}
    # A virtual machine's name often hides the generation, which the numbers still tell.
    name = f"{info['model name']} (family {info['cpu family']}, model {info['model']})"
    return Host(name, info["vendor_id"] == "GenuineIntel", frozenset(info["flags"].split()))
