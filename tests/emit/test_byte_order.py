from pathlib import Path

import pytest

SPEC = """format = 1
fields.fp.modulus = "2^61 - 1"
[programs.copy]
inputs = {{ a = "bytes[fp]" }}
outputs = {{ r = "bytes[fp]" }}
samples = {{ a = ["sample"] }}
exports = {{ copy = "single" }}
body = '''
x, _ = {decode}(a, fp)
{encode}(r, select(is_odd(x), x, 0))
'''
[programs.sample]
outputs = {{ a = "bytes[fp]" }}
body = "encode(a, fp(1))"
"""


@pytest.mark.parametrize(
    ("decode", "encode", "stated"),
    [("decode", "encode", ["big"]), ("decode_le", "encode_le", ["little"]), ("decode", "encode_le", [])],
)
def test_the_header_states_only_the_byte_order_that_the_programs_have(lanegen, decode, encode, stated):
    Path("s.toml").write_text(SPEC.format(decode=decode, encode=encode))
    lanegen("gen", "s.toml", "--target", "c", "--only", "copy", "--no-run").ok()
    header = " ".join(Path("out/s/s.h").read_text().replace(" * ", " ").split())
    assert [order for order in ("big", "little") if f"{order}-endian" in header] == stated
