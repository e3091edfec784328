//! BLS signatures as Ethereum uses them, on the generated crate alone.

pub const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";

pub type PublicKey = [u8; 48];
pub type Signature = [u8; 96];

/// A public key that has passed its check. Only `new` makes one.
#[derive(Clone, Copy)]
pub struct CheckedKey([u64; 12]);

impl CheckedKey {
    pub fn new(key: &PublicKey) -> Option<Self> {
        bls12_381::sig_check_key(key).ok().map(Self)
    }
}

pub fn public_key(secret: &[u8; 32]) -> Option<PublicKey> {
    bls12_381::sig_public_key(secret).ok()
}

pub fn sign(secret: &[u8; 32], msg: &[u8], dst: &[u8]) -> Option<Signature> {
    bls12_381::sig_sign(secret, msg, dst).ok()
}

pub fn aggregate(sigs: &[Signature]) -> Option<Signature> {
    bls12_381::sig_aggregate_vartime(sigs).ok()
}

pub fn verify(sig: &Signature, key: &PublicKey, msg: &[u8], dst: &[u8]) -> bool {
    bls12_381::sig_verify_vartime(sig, key, msg, dst).is_ok()
}

/// Whether all these keys signed one message. Each must have proved possession of its secret.
pub fn verify_same(sig: &Signature, keys: &[CheckedKey], msg: &[u8], dst: &[u8]) -> bool {
    let keys: Vec<_> = keys.iter().map(|key| key.0).collect();
    bls12_381::sig_verify_same_checked_vartime(sig, &keys, msg, dst).is_ok()
}

/// Whether each signature is its key's, of its message.
pub fn verify_batch(sigs: &[Signature], keys: &[PublicKey], msgs: &[&[u8]], dst: &[u8]) -> bool {
    bls12_381::sig_verify_batch_vartime(sigs, keys, msgs, dst).is_ok()
}
