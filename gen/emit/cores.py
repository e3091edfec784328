"""The ARM cores on which vectors beat general registers at long multiplications.

Their `mul` and `umulh` take about seven cycles together. Later cores do both in one. Apple's are not listed:
all of them count, as they have four vector multipliers.
"""

_ARM, _QUALCOMM = 0x41, 0x51
_PARTS = {
    "Cortex-A57": (_ARM, 0xD07),
    "Cortex-A72": (_ARM, 0xD08),
    "Cortex-A73": (_ARM, 0xD09),
    "Cortex-A75": (_ARM, 0xD0A),
    "Cortex-A76": (_ARM, 0xD0B),
    "Neoverse N1": (_ARM, 0xD0C),
    "Cortex-A77": (_ARM, 0xD0D),
    "Cortex-A76AE": (_ARM, 0xD0E),
    "Kryo 2xx Gold": (_QUALCOMM, 0x800),
    "Kryo 3xx Gold": (_QUALCOMM, 0x802),
    "Kryo 4xx Gold": (_QUALCOMM, 0x804),
}
# These have two vector multipliers, so an array's products may be faster in vectors there too.
_WIDE_PARTS = {"Neoverse V1": (_ARM, 0xD40), "Neoverse V2": (_ARM, 0xD4F)}
# MIDR_EL1, with only its implementer and its part.
NEON_CORES, WIDE_CORES = (
    {name: implementer << 24 | part << 4 for name, (implementer, part) in parts.items()}
    for parts in (_PARTS, _WIDE_PARTS)
)
