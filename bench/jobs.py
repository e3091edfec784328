"""The rows of the figures page. A pattern may match a row for each peer, of which the fastest counts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shown:
    title: str
    spec: str
    rows: str


_PEERS = "(_[a-z][a-z_]*)?"
TABLES: dict[str, list[Shown]] = {
    "From bytes, with validation": [
        Shown("Verify a BLS signature", "bls12-381", "sig_verify_vartime"),
        Shown("A batch of 64", "bls12-381", "sig_verify_batch_vartime_64"),
        Shown("512 checked keys, one message", "bls12-381", "sig_verify_same_checked_vartime_512"),
        Shown("Sign", "bls12-381", "sig_sign"),
        Shown("Hash to G2", "bls12-381", "g2_hash"),
        Shown("Decompress 64 keys", "bls12-381", "g1_decompress_batch_64"),
        Shown("Commit to a blob", "bls12-381", f"kzg_commit{_PEERS}"),
        Shown("Verify 64 blobs", "bls12-381", f"kzg_verify_64{_PEERS}"),
        Shown("P-256 ECDSA", "p256", f"ecdsa_verify_vartime{_PEERS}"),
        Shown("Each of 64", "p256", f"ecdsa_verify_each_vartime_64{_PEERS}"),
        Shown("P-256 ECDH", "p256", f"ecdh(?!_batch){_PEERS}"),
        Shown("secp256k1 ECDSA", "secp256k1", f"ecdsa_verify_vartime{_PEERS}"),
        Shown("Each of 64", "secp256k1", f"ecdsa_verify_each_vartime_64{_PEERS}"),
        Shown("Verify Ed25519", "curve25519", f"ed_verify_vartime{_PEERS}"),
        Shown("Each of 64", "curve25519", f"ed_verify_each_vartime_64{_PEERS}"),
        Shown("X25519", "curve25519", "x25519"),
        Shown("In a batch", "curve25519", "x25519_batch"),
        Shown("Poly1305, 128 B to 64 KiB", "poly1305", "mac_mean"),
    ],
    "On trusted input, on both sides": [
        Shown("BLS12-381 pairing", "bls12-381", "pairing_unchecked"),
        Shown("Its G1 MSM, 2^7", "bls12-381", f"g1_msm_128{_PEERS}"),
        Shown("2^16", "bls12-381", f"g1_msm_65536{_PEERS}"),
        Shown("Its NTT, 2^12", "bls12-381", "fr_ntt_bitrev_12"),
        Shown("BN254 pairing", "bn254", "pairing_unchecked"),
        Shown("Its G1 MSM, 2^16", "bn254", f"g1_msm_65536{_PEERS}"),
        Shown("sntrup761 product", "sntrup761", "mul_small"),
    ],
}
