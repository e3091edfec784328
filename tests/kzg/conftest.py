"""examples/kzg, built on the committed folder alone, with its functions under EIP-4844's names."""

import ctypes
import subprocess

import pytest

WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


class Kzg:
    """A function gives None where it refuses its input, or where a buffer has the wrong length."""

    def __init__(self, library, path):
        self._library, error = library, ctypes.create_string_buffer(400)
        self._setup = ctypes.c_void_p(library.kzg_load_setup(bytes(path), error, ctypes.c_size_t(len(error))))
        if not self._setup:
            raise ValueError(error.value.decode())

    def __del__(self):
        self._library.kzg_free_setup(self._setup)

    def _call(self, name, sizes, inputs, *count):
        if any(len(data) != size for data, size in inputs):
            return None
        outputs = [ctypes.create_string_buffer(b"\1" * size, size) for size in sizes]
        status = self._library[name](*outputs, *(data for data, _ in inputs), *count, self._setup)
        results = tuple(output.raw == b"\1" if len(output) == 1 else output.raw for output in outputs)
        assert not status or not any(b"".join(output.raw for output in outputs))
        return None if status else results if len(results) > 1 else results[0]

    def blob_to_kzg_commitment(self, blob):
        return self._call("kzg_blob_to_commitment", [48], [(blob, 1 << 17)])

    def compute_kzg_proof(self, blob, z):
        return self._call("kzg_compute_proof", [48, 32], [(blob, 1 << 17), (z, 32)])

    def compute_blob_kzg_proof(self, blob, commitment):
        return self._call("kzg_compute_blob_proof", [48], [(blob, 1 << 17), (commitment, 48)])

    def verify_kzg_proof(self, commitment, z, y, proof):
        return self._call("kzg_verify_proof", [1], [(commitment, 48), (z, 32), (y, 32), (proof, 48)])

    def verify_blob_kzg_proof(self, blob, commitment, proof):
        return self._call("kzg_verify_blob_proof", [1], [(blob, 1 << 17), (commitment, 48), (proof, 48)])

    def verify_blob_kzg_proof_batch(self, blobs, commitments, proofs):
        n, lists = len(blobs), ((blobs, 1 << 17), (commitments, 48), (proofs, 48))
        inputs = [(b"".join(items), n * size) for items, size in lists]
        return self._call("kzg_verify_blob_proof_batch", [1], inputs, ctypes.c_size_t(n))


@pytest.fixture(scope="session")
def kzg_library(checkout, tmp_path_factory):
    scratch, folder = tmp_path_factory.mktemp("kzg"), checkout / "out" / "bls12-381"
    own = sorted((checkout / "examples" / "kzg").glob("*.c"))
    subprocess.run(["gcc", "-O2", "-fPIC", *WARNINGS, "-I", folder, "-c", *own], cwd=scratch, check=True)
    command = ["gcc", "-shared", "-fPIC", *scratch.glob("*.o"), *folder.glob("*.[cS]"), "-o", "kzg.so"]
    subprocess.run(command, cwd=scratch, check=True)
    library = ctypes.CDLL(str(scratch / "kzg.so"))
    library.kzg_load_setup.restype = ctypes.c_void_p
    return library


@pytest.fixture(scope="session")
def load_kzg(kzg_library):
    return lambda path: Kzg(kzg_library, path)
