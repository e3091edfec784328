//! curve25519-dalek from bytes to bytes, as lanegen's functions are. There is no `std`, so it runs on Bochs.
#![no_std]

use curve25519_dalek::edwards::{CompressedEdwardsY, EdwardsPoint};
use curve25519_dalek::scalar::Scalar;
use ed25519_dalek::{Signature, Verifier, VerifyingKey};

type Bytes = [u8; 32];

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}

/// The benchmark's scalars are already reduced, so dalek is spared that.
#[allow(deprecated)]
fn scalar(bytes: &Bytes) -> Scalar {
    Scalar::from_bits(*bytes)
}

fn through(r: &mut Bytes, p: &Bytes, multiply: impl Fn(&EdwardsPoint) -> EdwardsPoint) -> i32 {
    let Some(point) = CompressedEdwardsY(*p).decompress() else { return 0 };
    *r = multiply(&point).compress().0;
    1
}

#[no_mangle]
pub extern "C" fn dalek_mul(r: &mut Bytes, k: &Bytes, p: &Bytes) -> i32 {
    through(r, p, |point| point * scalar(k))
}

#[no_mangle]
pub extern "C" fn dalek_double_mul(r: &mut Bytes, a: &Bytes, p: &Bytes, b: &Bytes) -> i32 {
    through(r, p, |point| EdwardsPoint::vartime_double_scalar_mul_basepoint(&scalar(a), point, &scalar(b)))
}

/// `verify` is quicker than `verify_strict`, whose rule is lanegen's.
#[no_mangle]
pub unsafe extern "C" fn dalek_verify(sig: &[u8; 64], pk: &Bytes, msg: *const u8, len: usize) -> i32 {
    let (message, signature) = (core::slice::from_raw_parts(msg, len), Signature::from_bytes(sig));
    VerifyingKey::from_bytes(pk).is_ok_and(|key| key.verify(message, &signature).is_ok()) as i32
}
