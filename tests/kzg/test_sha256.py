"""The example's hash, with and without the CPU's instructions, in pieces of every length."""

import hashlib
import subprocess

PROGRAM = r"""
#include <stdio.h>
#include "sha256.h"
int main(void)
{
    uint8_t data[200], digest[32];
    for (int i = 0; i < 200; i++) data[i] = (uint8_t)i;
    for (int fast = 0; fast < 2; fast++)
        for (size_t n = 0; n < 200; n++) {
            sha256 hash = kzg_sha256_begin(fast && kzg_has_sha_instructions());
            kzg_sha256_add(&hash, data, n % 7);
            kzg_sha256_add(&hash, data, n);
            kzg_sha256_end(&hash, digest);
            fwrite(digest, 32, 1, stdout);
        }
}
"""


def test_it_agrees_with_hashlib(checkout, tmp_path):
    folder = checkout / "examples" / "kzg"
    command = ["gcc", "-fsanitize=undefined", "-fno-sanitize-recover=all", "-I", folder, folder / "sha256.c"]
    subprocess.run([*command, "-xc", "-", "-o", tmp_path / "hash"], input=PROGRAM.encode(), check=True)
    wanted = b"".join(hashlib.sha256(bytes([*range(n % 7), *range(n)])).digest() for n in range(200))
    assert subprocess.check_output([tmp_path / "hash"]) == 2 * wanted
