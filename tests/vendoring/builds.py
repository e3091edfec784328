"""The toolchains and flags that users bring. test_builds.py makes each row a test."""

from dataclasses import dataclass

NEW = "clang-19"
# Knows UEFI and RISC-V's control-flow marks. It is large, so other rows imitate it with macros.
NEWEST = "clang-22"
ARM_GCC = "aarch64-linux-gnu-gcc"
MINGW = "x86_64-w64-mingw32-gcc"
WARNINGS = (
    "-pedantic -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wmissing-declarations -Wundef -Wcast-qual"
    " -Wcast-align -Wpointer-arith -Wvla -Wwrite-strings -Wformat=2 -Wswitch-default -Wimplicit-fallthrough"
)
DEBIAN = "-g -O2 -fstack-protector-strong -fstack-clash-protection -fcf-protection -D_FORTIFY_SOURCE=2"
KERNEL = "-mgeneral-regs-only -mno-red-zone -mcmodel=kernel -fno-pic"
SOFT_KERNEL = "-msoft-float -D__KERNEL__"
RISCV_CFI = "-march=rv64gc_zicfilp1p0_zicfiss1p0 -menable-experimental-extensions"
CFI_MACROS = "-D__riscv_landing_pad -D__riscv_landing_pad_unlabeled -D__riscv_shadow_stack"
PADS = "-mcf-branch-label-scheme=unlabeled"


@dataclass(frozen=True)
class Build:
    """`command` compiles every file.

    `assembly` is the architecture whose targets dispatch then uses, if any. A build that `runs` is linked
    with a C library and started behind those words; the others are linked alone.
    The assembly must have the `marks`.
    """

    command: str
    assembly: str | None
    runs: str | None = None
    marks: str = ""
    quick: bool = False


def native(command: str, assembly: str | None = "x86_64", *, quick: bool = False) -> Build:
    # Sanitizers cannot cope with some kernels' wider address randomization.
    return Build(command, assembly, "setarch -R" if "-fsanitize" in command else "", quick=quick)


def on_arm(command: str, core: str = "max,pauth-impdef=on") -> Build:
    return Build(f"{command} -static", "arm", f"qemu-aarch64 -cpu {core}")


def cross(
    target: str, assembly: str | None = None, marks: str = "", *, cc: str = "clang", quick: bool = False
) -> Build:
    return Build(f"{cc} -ffreestanding --target={target}", assembly, marks=marks, quick=quick)


BUILDS = {
    # Languages and warnings.
    "gcc c99": native(f"gcc -O2 -std=c99 {WARNINGS}"),
    "gcc c2x": native(f"gcc -Os -std=c2x {WARNINGS}"),
    "clang c99": native(f"clang -O2 -std=c99 {WARNINGS}"),
    "new clang c23": native(f"{NEW} -O3 -std=c23 {WARNINGS}"),
    "gcc gnu89 inline": native("gcc -fgnu89-inline -funsigned-char -fshort-enums -ftrapv"),
    "gcc native": native("gcc -O3 -march=native -ffast-math"),
    "gcc intel syntax": native("gcc -masm=intel"),
    "clang intel syntax": native("clang -masm=intel"),
    "clang with GNU as": native("clang -fno-integrated-as -Wa,--fatal-warnings"),
    "g++": native("g++ -pedantic"),
    "conversions": native(f"{NEW} -Wconversion -Wcomma -Wunreachable-code -Wconditional-uninitialized"),
    "gcc avx-512": Build("gcc -ffreestanding -fPIC -march=x86-64-v4", "x86_64"),
    "clang avx-512": cross("x86_64-linux-gnu -fPIC -march=x86-64-v4", "x86_64", quick=True),
    "new clang avx-512": cross("x86_64-linux-gnu -fPIC -O2 -march=sapphirerapids", "x86_64", cc=NEW),
    "tcc": native("tcc", None, quick=True),
    # Distributions and linkers.
    "hardened": native(f"gcc {DEBIAN} -fPIE -pie -Wl,-z,relro,-z,now,-z,text -Wa,--noexecstack"),
    "musl": native("musl-gcc -O2 -static"),
    "gold": native("gcc -fuse-ld=gold -ffunction-sections -Wl,--gc-sections,--icf=all"),
    "lld": native("clang -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections,--icf=all"),
    "large model": native("gcc -mcmodel=large -fno-pic -no-pie"),
    "retpolines": native("gcc -O1 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none"),
    "gcc lto": native("gcc -O2 -flto=auto"),
    "clang thin lto": native("clang -O2 -flto=thin -fuse-ld=lld"),
    "coverage": native("gcc --coverage -pg"),
    # Sanitizers.
    "gcc address, undefined": native("gcc -O1 -fsanitize=address,undefined -fno-sanitize-recover=all"),
    "clang address, undefined": native(f"{NEW} -fsanitize=address,undefined -fno-sanitize-recover=all"),
    "memory": native(f"{NEW} -fsanitize=memory", None, quick=True),
    "memory, optimized": native(f"{NEW} -O2 -fsanitize=memory", None),
    "dataflow": native(f"{NEW} -fsanitize=dataflow", None),
    "thread": native(f"{NEW} -fsanitize=thread"),
    "safe stack": native(f"{NEW} -O1 -fsanitize=safe-stack"),
    "cfi": native(f"{NEW} -O1 -fsanitize=cfi -flto -fvisibility=hidden -fuse-ld=lld"),
    "valgrind": Build("gcc -O1", "x86_64", "valgrind -q --error-exitcode=1"),
    # Windows and firmware.
    "mingw": Build(f"{MINGW} -O2", "x86_64", "wine"),
    "mingw lto": Build(f"{MINGW} -O2 -flto -Wl,--gc-sections", "x86_64", "wine"),
    "llvm mingw": cross("x86_64-w64-mingw32", "x86_64"),
    "clang for msvc": cross("x86_64-pc-windows-msvc -Xclang -cfguard", "x86_64", quick=True),
    "cygwin": cross("x86_64-pc-cygwin", "x86_64"),
    "windows x86": cross("i686-pc-windows-msvc"),
    "mingw x86": cross("i686-w64-mingw32"),
    "windows arm64": cross("aarch64-pc-windows-msvc", "arm"),
    "new windows arm64": cross("aarch64-pc-windows-msvc -Xclang -cfguard", "arm", cc=NEW),
    "mingw arm64": cross("aarch64-w64-mingw32", "arm", cc=NEW),
    "uefi arm64": cross("aarch64-unknown-windows-gnu -U_WIN32 -U_WIN64", "arm", cc=NEW),
    "arm64ec": cross("arm64ec-pc-windows-msvc", cc=NEW),
    "uefi": cross("x86_64-unknown-uefi", "x86_64", cc=NEWEST),
    "uefi as edk2": cross("x86_64-unknown-windows-gnu -U_WIN32 -U_WIN64", "x86_64", quick=True),
    "uefi as rust": cross("x86_64-unknown-windows-gnu -mno-sse -mno-mmx -msoft-float"),
    # Other systems on x86.
    "macos": cross("x86_64-apple-macos11", "x86_64"),
    "new macos": cross("x86_64-apple-macos11 -g", "x86_64", cc=NEW),
    **{
        system: cross(f"x86_64-unknown-{system} -fPIC", "x86_64")
        for system in ("freebsd", "netbsd", "dragonfly", "solaris2.11", "haiku", "fuchsia")
    },
    "openbsd": cross("x86_64-unknown-openbsd -fPIC -fno-stack-protector", "x86_64"),
    "hurd": cross("x86_64-pc-hurd-gnu -fPIC", "x86_64", cc=NEW),
    "android x86-64": cross("x86_64-linux-android21 -fPIC", "x86_64"),
    "bare x86-64": cross("x86_64-none-elf -fPIC", "x86_64", cc=NEW),
    "kernel": Build(f"gcc -ffreestanding -O2 {KERNEL}", None),
    "cet": cross("x86_64-linux-gnu -fPIC -fcf-protection", "x86_64", "IBT, SHSTK"),
    "x32": cross("x86_64-linux-gnux32 -fPIC -fcf-protection", None, "IBT, SHSTK"),
    "i386": cross("i386-linux-gnu -fPIC -march=i386"),
    "i686 sse2": Build("gcc -ffreestanding -m32 -msse2 -O2 -fPIC -fcf-protection", None, marks="IBT, SHSTK"),
    "android x86": cross("i686-linux-android21 -fPIC"),
    # ARM.
    "aarch64": on_arm(f"{ARM_GCC} -O2 -std=c99 -mbranch-protection=standard {WARNINGS}"),
    "aarch64 lto": on_arm(f"{ARM_GCC} -O2 -flto -ffunction-sections -Wl,--gc-sections", "neoverse-n1"),
    "aarch64 armv8.4": on_arm(f"{ARM_GCC} -march=armv8.4-a -fsanitize=undefined -fno-sanitize-recover=all"),
    "aarch64 armv8.0": on_arm(f"{ARM_GCC} -march=armv8-a -fstack-clash-protection", "cortex-a53"),
    "aarch64 clang": on_arm(f"{NEW} --target=aarch64-linux-gnu -fuse-ld=lld -std=c99 {WARNINGS}"),
    "aarch64 conversions": on_arm(
        f"{NEW} --target=aarch64-linux-gnu -fuse-ld=lld -Wconversion", "cortex-a72"
    ),
    "aarch64 big-endian": cross("aarch64_be-linux-gnu -fPIC"),
    "aarch64 strict alignment": cross("aarch64-none-elf -mstrict-align"),
    "aarch64 memory": cross("aarch64-linux-gnu -fPIC -fsanitize=memory", cc=NEW),
    "aarch64 sve": cross("aarch64-linux-gnu -fPIC -O2 -mcpu=neoverse-v2", "arm", cc=NEW),
    "bare aarch64": cross("aarch64-none-elf -munaligned-access", "arm", cc=NEW),
    "freebsd arm64": cross("aarch64-unknown-freebsd -fPIC", "arm"),
    "bti, pac": cross("aarch64-linux-gnu -fPIC -mbranch-protection=standard", "arm", "BTI, PAC"),
    "gcs": cross("aarch64-linux-gnu -fPIC -mbranch-protection=standard", "arm", "BTI, PAC, GCS", cc=NEW),
    "android arm64": cross("aarch64-linux-android21 -fPIC -fsanitize=shadow-call-stack", "arm"),
    "android armv7": cross("armv7a-linux-androideabi21 -fPIC -mthumb"),
    "armhf": cross("armv7-linux-gnueabihf -fPIC"),
    "cortex-m0": cross("thumbv6m-none-eabi -Os"),
    "cortex-m85": cross("thumbv8.1m.main-none-eabi -mcpu=cortex-m85 -mbranch-protection=standard", cc=NEW),
    "macos arm64": cross("arm64-apple-macos11", "arm"),
    "new macos arm64": cross("arm64-apple-macos11 -g", "arm", cc=NEW),
    "ios": cross("arm64-apple-ios14", "arm"),
    # RISC-V.
    "rv64": Build("riscv64-linux-gnu-gcc -O1 -static", "riscv64", "qemu-riscv64"),
    "rv64 with pads": Build("riscv64-linux-gnu-gcc -static -D__riscv_landing_pad", "riscv64", "qemu-riscv64"),
    "rv64 cfi by macros": cross(f"riscv64-linux-gnu -fPIC {CFI_MACROS}", "riscv64", "0xc0000000 data: 03 00"),
    "rv64 cfi": cross(
        f"riscv64-linux-gnu -fPIC {RISCV_CFI} -fcf-protection {PADS}",
        "riscv64",
        "ZICFILP.*ZICFISS",
        cc=NEWEST,
    ),
    "rv64 pads": cross(
        f"riscv64-linux-gnu -fPIC {RISCV_CFI} -fcf-protection=branch {PADS}", "riscv64", "ZICFILP", cc=NEWEST
    ),
    "rv64 shadow stack": cross(
        f"riscv64-linux-gnu -fPIC {RISCV_CFI} -fcf-protection=return", "riscv64", "ZICFISS", cc=NEWEST
    ),
    "rv32 cfi": cross(
        f"riscv32-linux-gnu -fPIC {RISCV_CFI.replace('64', '32')} -fcf-protection {PADS}",
        marks="ZICFILP.*ZICFISS",
        cc=NEWEST,
    ),
    "android rv64": cross("riscv64-linux-android35 -fPIC", "riscv64", cc=NEW),
    "rv64 without floats": cross("riscv64-none-elf -march=rv64im -mabi=lp64", "riscv64", cc=NEW),
    "rv64 without M": cross("riscv64-none-elf -march=rv64i -mabi=lp64", cc=NEW),
    "rv64 of 16 registers": cross("riscv64-none-elf -march=rv64em -mabi=lp64e", cc=NEW),
    "rv32": cross("riscv32-none-elf -march=rv32imac", cc=NEW),
    # The rest.
    "powerpc kernel": cross(f"powerpc64le-linux-gnu -mno-altivec -mno-vsx {SOFT_KERNEL}", cc=NEW),
    "s390x kernel": cross(f"s390x-linux-gnu {SOFT_KERNEL}", cc=NEW),
    "s390x vectors": cross("s390x-linux-gnu -fPIC -march=z15", cc=NEW),
    "arm64 kernel": cross("aarch64-linux-gnu -mgeneral-regs-only -ffixed-x18", "arm scalar", cc=NEW),
    "armv5": cross("armv5te-linux-gnueabi -mthumb", cc=NEW),
    "wasm": cross("wasm32-unknown-unknown"),
    "wasi simd": cross("wasm32-wasip1 -O2 -msimd128", cc=NEW),
    "emscripten": cross("wasm32-unknown-emscripten -D__SSE2__", cc=NEW),
    **{
        machine: cross(f"{machine}-linux-gnu -fPIC", cc=NEW)
        for machine in ("powerpc64le", "powerpc", "s390x", "loongarch64", "mips64el", "mipsel")
    },
}
