use std::ffi::c_int;

/// Little-endian words, below p.
type Element = [u64; 4];

extern "C" {
    fn lg_p255_selftest() -> c_int;
    fn lg_p255_fp_mul_array(r: *mut Element, a: *const Element, b: *const Element, n: usize);
}

fn multiply(a: &[Element], b: &[Element]) -> Vec<Element> {
    assert_eq!(a.len(), b.len());
    let mut r = vec![[0; 4]; a.len()];
    // SAFETY: each buffer holds `a.len()` elements.
    unsafe { lg_p255_fp_mul_array(r.as_mut_ptr(), a.as_ptr(), b.as_ptr(), a.len()) };
    r
}

fn main() {
    // SAFETY: it takes nothing, and touches only its own stack.
    assert_eq!(unsafe { lg_p255_selftest() }, 1, "the self-test failed");
    println!("6 * 7 = {}", multiply(&[[6, 0, 0, 0]], &[[7, 0, 0, 0]])[0][0]);
}
