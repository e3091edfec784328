//! libsecp256k1's verification, from an uncompressed key and a compact signature.
#![no_std]

use secp256k1_sys::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}

#[no_mangle]
pub unsafe extern "C" fn libsecp_verify(sig: *const u8, digest: *const u8, q: &[u8; 64]) -> i32 {
    let (context, mut key, mut signature) = (secp256k1_context_static, PublicKey::new(), Signature::new());
    let mut tagged = [4; 65];
    tagged[1..].copy_from_slice(q);
    (secp256k1_ec_pubkey_parse(context, &mut key, tagged.as_ptr(), 65) == 1
        && secp256k1_ecdsa_signature_parse_compact(context, &mut signature, sig) == 1
        && secp256k1_ecdsa_verify(context, &signature, digest, &key) == 1) as i32
}
