"""What a `[polynomial]` table may say."""

from pathlib import Path

import pytest

from lanegen.gen.errors import UserError
from lanegen.gen.spec.load import load_spec


@pytest.mark.parametrize(
    ("keys", "key", "cause"),
    [
        ({"modulus": "2^61 - 1", "size": 7}, "polynomial", "must be 2^k - c"),
        ({"modulus": "2^448 - 2^224 - 1"}, "polynomial", "must be 2^k - c"),
        ({"modulus": "2^192 - 2^64 - 1"}, "polynomial", "c below 2^32"),
        ({"block_bytes": 15}, "block_bytes", "from 1 to 14"),
        ({"block_bytes": "14"}, "block_bytes", "without quotes"),
        ({"padding": 15}, "padding", "can reach p"),
        ({"padding": True}, "padding", "from 0 to 255"),
        ({"tag_bytes": None}, "tag_bytes", "missing"),
        ({"key_bytes": 10**9}, "key_bytes", "from 1 to 256"),
        ({"point": None}, "point", "missing"),
        ({"point": 3}, "point", "expected a table"),
        ({"point": {"at": 20, "bytes": 14}}, "point.at", "from 0 to 14"),
        ({"point": {"at": 0, "bytes": 15}}, "point", "longer than p"),
        ({"point": {"at": 0, "bytes": 14, "mask": "2^112"}}, "point.mask", "from 1 to 2^112 - 1"),
        ({"point": {"at": 0, "bytes": 14, "mask": "0"}}, "point.mask", "from 1 to"),
        ({"addend": {"at": 13, "bytes": 14}}, "addend", "shares bytes"),
        ({"blok_bytes": 1}, "polynomial", "did you mean 'block_bytes'"),
    ],
)
def test_a_mistake_is_named(write_spec, keys, key, cause):
    with pytest.raises(UserError) as error:
        load_spec(write_spec(**keys))
    assert f"{key}: " in str(error.value) and cause in str(error.value)


def test_the_resolved_spec_reads_back(tmp_path):
    spec = load_spec("poly1305")
    (tmp_path / "spec.toml").write_text(spec.resolved)
    assert load_spec(str(tmp_path / "spec.toml")).polynomial == spec.polynomial is not None


def test_a_library_cannot_state_one(write_spec):
    user = Path(write_spec()).with_name("user.toml")
    user.write_text('format = 1\nuse = ["h.toml"]\n')
    with pytest.raises(UserError, match="a library cannot state a polynomial"):
        load_spec(str(user))
