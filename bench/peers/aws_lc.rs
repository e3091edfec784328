//! aws-lc's P-256. The keys and signatures are parsed beforehand, so only its arithmetic is timed.
use aws_lc_sys::*;
use core::ffi::c_void;
use core::ptr::null_mut;

unsafe fn number(bytes: *const u8) -> *mut BIGNUM {
    BN_bin2bn(bytes, 32, null_mut())
}

#[no_mangle]
pub unsafe extern "C" fn aws_lc_public(q: *const u8) -> *mut EC_KEY {
    let key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    EC_KEY_set_public_key_affine_coordinates(key, number(q), number(q.add(32)));
    key
}

#[no_mangle]
pub unsafe extern "C" fn aws_lc_secret(k: *const u8) -> *mut EC_KEY {
    let key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    EC_KEY_set_private_key(key, number(k));
    key
}

#[no_mangle]
pub unsafe extern "C" fn aws_lc_signature(sig: *const u8) -> *mut ECDSA_SIG {
    let signature = ECDSA_SIG_new();
    ECDSA_SIG_set0(signature, number(sig), number(sig.add(32)));
    signature
}

#[no_mangle]
pub unsafe extern "C" fn aws_lc_verify(sig: *const ECDSA_SIG, digest: *const u8, key: *const EC_KEY) -> i32 {
    ECDSA_do_verify(digest, 32, sig, key)
}

#[no_mangle]
pub unsafe extern "C" fn aws_lc_ecdh(x: *mut c_void, secret: *const EC_KEY, public: *const EC_KEY) -> i32 {
    ECDH_compute_key(x, 32, EC_KEY_get0_public_key(public), secret, None)
}
