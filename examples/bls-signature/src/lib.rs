//! BLS signatures as Ethereum uses them, on the generated code alone.

pub const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";

pub type PublicKey = [u8; 48];
pub type Signature = [u8; 96];

/// A public key that has passed its check. Only `new` makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CheckedKey([u64; 12]);

extern "C" {
    fn lg_bls12_381_sig_public_key(pk: &mut PublicKey, sk: &[u8; 32]) -> i32;
    fn lg_bls12_381_sig_check_key(key: &mut CheckedKey, pk: &PublicKey) -> i32;
    fn lg_bls12_381_sig_sign(
        sig: &mut Signature, sk: &[u8; 32], msg: *const u8, len: usize, dst: *const u8, dst_len: usize,
    ) -> i32;
    fn lg_bls12_381_sig_aggregate_vartime(sig: &mut Signature, sigs: *const Signature, n: usize) -> i32;
    fn lg_bls12_381_sig_verify_vartime(
        sig: &Signature, pk: &PublicKey, msg: *const u8, len: usize, dst: *const u8, dst_len: usize,
    ) -> i32;
    fn lg_bls12_381_sig_verify_same_checked_vartime(
        sig: &Signature, keys: *const CheckedKey, n: usize, msg: *const u8, len: usize, dst: *const u8, dst_len: usize,
    ) -> i32;
    fn lg_bls12_381_sig_verify_batch_vartime(
        sigs: *const Signature, pks: *const PublicKey, n: usize,
        msgs: *const u8, lens: *const usize, dst: *const u8, dst_len: usize,
    ) -> i32;
}

impl CheckedKey {
    pub fn new(key: &PublicKey) -> Option<Self> {
        let mut checked = Self([0; 12]);
        (unsafe { lg_bls12_381_sig_check_key(&mut checked, key) } == 1).then_some(checked)
    }
}

pub fn public_key(secret: &[u8; 32]) -> Option<PublicKey> {
    let mut key = [0; 48];
    (unsafe { lg_bls12_381_sig_public_key(&mut key, secret) } == 1).then_some(key)
}

pub fn sign(secret: &[u8; 32], msg: &[u8], dst: &[u8]) -> Option<Signature> {
    let mut sig = [0; 96];
    let ok = unsafe { lg_bls12_381_sig_sign(&mut sig, secret, msg.as_ptr(), msg.len(), dst.as_ptr(), dst.len()) };
    (ok == 1).then_some(sig)
}

pub fn aggregate(sigs: &[Signature]) -> Option<Signature> {
    let mut sum = [0; 96];
    (unsafe { lg_bls12_381_sig_aggregate_vartime(&mut sum, sigs.as_ptr(), sigs.len()) } == 1).then_some(sum)
}

pub fn verify(sig: &Signature, key: &PublicKey, msg: &[u8], dst: &[u8]) -> bool {
    unsafe { lg_bls12_381_sig_verify_vartime(sig, key, msg.as_ptr(), msg.len(), dst.as_ptr(), dst.len()) == 1 }
}

/// Whether all these keys signed one message. Each must have proved possession of its secret.
pub fn verify_same(sig: &Signature, keys: &[CheckedKey], msg: &[u8], dst: &[u8]) -> bool {
    let (keys, n) = (keys.as_ptr(), keys.len());
    let verify = lg_bls12_381_sig_verify_same_checked_vartime;
    unsafe { verify(sig, keys, n, msg.as_ptr(), msg.len(), dst.as_ptr(), dst.len()) == 1 }
}

/// Whether each signature is its key's, of its message.
pub fn verify_batch(sigs: &[Signature], keys: &[PublicKey], msgs: &[&[u8]], dst: &[u8]) -> bool {
    let (joined, lens): (_, Vec<_>) = (msgs.concat(), msgs.iter().map(|msg| msg.len()).collect());
    let (n, verify) = (sigs.len(), lg_bls12_381_sig_verify_batch_vartime);
    keys.len() == n
        && msgs.len() == n
        && unsafe { verify(sigs.as_ptr(), keys.as_ptr(), n, joined.as_ptr(), lens.as_ptr(), dst.as_ptr(), dst.len()) == 1 }
}
