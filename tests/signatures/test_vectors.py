"""Ethereum's, Wycheproof's, RFC 9380's and EIP-2537's vectors, on every target."""

import pytest


def unhexed(value):
    return list(map(bytes.fromhex, value)) if isinstance(value, list) else bytes.fromhex(value)


def answers(library, case):
    """One for each function that can take the case. None can take wrong lengths or counts."""
    given = {key: unhexed(value) for key, value in case.items() if key not in ("name", "op", "flags", "out")}
    pks, msgs, sigs = (
        given.get(f"{key}s", [given[key]] if key in given else [])
        for key in ("pubkey", "message", "signature")
    )
    if any(len(pk) != 48 for pk in pks) or any(len(sig) != 96 for sig in sigs):
        return []
    tag, texts, op = library.text(given["dst"]), library.texts(msgs), case["op"]
    keys = [library.sig_check_key(pk, out=96) or bytes(96) for pk in pks]
    if op == "sign":
        return [library.sig_sign(given["privkey"], *library.text(msgs[0]), *tag, out=96)]
    if op == "aggregate":
        return [library.sig_aggregate_vartime(sigs, out=96)]
    if op.startswith("deserialization"):
        group, (c,) = op[-2:], pks or sigs
        point = getattr(library, f"{group}_decompress")(c, out=2 * len(c))
        assert point is None or getattr(library, f"{group}_compress")(point, out=len(c)) == c
        return [point is not None]
    found = []
    if op == "verify":
        found.append(library.sig_verify_vartime(sigs[0], pks[0], *library.text(msgs[0]), *tag))
        found.append(library.sig_verify_checked_vartime(sigs[0], keys[0], *library.text(msgs[0]), *tag))
    if op == "fast_aggregate_verify":
        found.append(library.sig_verify_same_vartime(sigs[0], pks, *library.text(msgs[0]), *tag))
        found.append(library.sig_verify_same_checked_vartime(sigs[0], keys, *library.text(msgs[0]), *tag))
    if op == "aggregate_verify" and len(pks) == len(msgs):
        found.append(library.sig_verify_aggregate_vartime(sigs[0], pks, *texts, *tag))
    if op == "batch_verify":
        # Twice over, so that even two signatures are weighed.
        joined, texts = b"".join(sigs * 2), library.texts(msgs * 2)
        found.append(library.sig_verify_batch_vartime(joined, pks * 2, *texts, *tag))
        found.append(library.sig_verify_batch_checked_vartime(joined, keys * 2, *texts, *tag))
    return found


@pytest.mark.parametrize("name", ["bls-signatures", "bls-signatures-wycheproof"])
def test_signatures(library, vectors, name):
    for case in vectors(name):
        wanted = bytes.fromhex(case["out"]) if isinstance(case["out"], str) else case["out"]
        found = answers(library, case)
        assert set(found) == {wanted} or not (found or wanted), case["name"]


def test_hashes_and_the_maps_within_them(library, vectors):
    for case in vectors("bls12-381-hash-to-curve"):
        wanted, group = unhexed(case["out"]), case["group"]
        images = [getattr(library, f"{group}_map")(u, out=len(wanted)) for u in unhexed(case["u"])]
        if case["mode"] == "nu":
            assert images == [wanted], case["name"]
            continue
        texts = (*library.text(unhexed(case["msg"])), *library.text(unhexed(case["dst"])))
        assert getattr(library, f"{group}_hash")(*texts, out=len(wanted)) == wanted, case["name"]
        assert getattr(library, f"{group}_add")(*images, out=len(wanted)) == wanted, case["name"]


def test_maps(library, vectors):
    for case in vectors("bls12-381-map-to-curve"):
        u = unhexed(case["u"])
        found = getattr(library, f"{case['group']}_map")(u, out=2 * len(u))
        assert found == (case["out"] and unhexed(case["out"])), case["name"]
