//! BLS signatures as Ethereum uses them. blst decodes and hashes, and the generated code pairs.

use blst::min_pk::{PublicKey, Signature};
use blst::*;

const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_";

// blst's structs are the words that these functions take, so nothing is converted.
extern "C" {
    fn lg_bls12_381_miller_loop_mont(
        f: *mut blst_fp12,
        g1: *const blst_p1_affine,
        g2: *const blst_p2_affine,
        n: usize,
    );
    fn lg_bls12_381_final_exp_mont(r: *mut blst_fp12, f: *const blst_fp12);
}

/// The product of the pairs' Miller values. The points must be in their subgroups.
pub fn miller_loop(g1: &[blst_p1_affine], g2: &[blst_p2_affine]) -> blst_fp12 {
    assert_eq!(g1.len(), g2.len());
    let mut f = blst_fp12::default();
    unsafe { lg_bls12_381_miller_loop_mont(&mut f, g1.as_ptr(), g2.as_ptr(), g1.len()) };
    f
}

pub fn final_exp(f: &blst_fp12) -> blst_fp12 {
    let mut r = blst_fp12::default();
    unsafe { lg_bls12_381_final_exp_mont(&mut r, f) };
    r
}

pub fn hash_to_g2(message: &[u8]) -> blst_p2_affine {
    let (mut point, mut affine) = Default::default();
    let (text, domain) = (message.as_ptr(), DOMAIN.as_ptr());
    unsafe {
        blst_hash_to_g2(&mut point, text, message.len(), domain, DOMAIN.len(), std::ptr::null(), 0);
        blst_p2_to_affine(&mut affine, &point);
    }
    affine
}

/// Whether e(key, H(message)) e(-G, signature) = 1.
pub fn verify(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    // The `_mont` functions check nothing, so blst refuses infinity and points outside the subgroups.
    let (Ok(key), Ok(signature)) = (PublicKey::key_validate(key), Signature::sig_validate(signature, true))
    else {
        return false;
    };
    let (minus_generator, one) = unsafe { (BLS12_381_NEG_G1, *blst_fp12_one()) };
    let f = miller_loop(&[key.into(), minus_generator], &[hash_to_g2(message), signature.into()]);
    final_exp(&f) == one
}
