//! Either half of the pairing can stand in for blst's. Miller values match only after the final exponentiation.

use blst::min_pk::SecretKey;
use blst::*;
extern crate bls_signature; // It links the generated code.

// blst's structs are the words that these functions take, so nothing is converted.
extern "C" {
    fn lg_bls12_381_miller_loop_mont(f: *mut blst_fp12, g1: *const blst_p1_affine, g2: *const blst_p2_affine, n: usize);
    fn lg_bls12_381_final_exp_mont(r: *mut blst_fp12, f: *const blst_fp12);
}

fn miller_loop(g1: &[blst_p1_affine], g2: &[blst_p2_affine]) -> blst_fp12 {
    assert_eq!(g1.len(), g2.len());
    let mut f = blst_fp12::default();
    unsafe { lg_bls12_381_miller_loop_mont(&mut f, g1.as_ptr(), g2.as_ptr(), g1.len()) };
    f
}

fn final_exp(f: &blst_fp12) -> blst_fp12 {
    let mut r = blst_fp12::default();
    unsafe { lg_bls12_381_final_exp_mont(&mut r, f) };
    r
}

fn points(n: u8) -> (Vec<blst_p1_affine>, Vec<blst_p2_affine>) {
    let keys = (0..n).map(|k| SecretKey::key_gen(&[k; 32], &[n]).unwrap());
    keys.map(|key| (blst_p1_affine::from(key.sk_to_pk()), blst_p2_affine::from(key.sign(b"", b"tag", b"")))).unzip()
}

fn blst_miller_loop(g1: &[blst_p1_affine], g2: &[blst_p2_affine]) -> blst_fp12 {
    let one = unsafe { *blst_fp12_one() };
    g1.iter().zip(g2).fold(one, |f, (p, q)| f * blst_fp12::miller_loop(q, p))
}

#[test]
fn the_halves_mix_with_blsts_for_any_number_of_pairs() {
    for n in (0..=17).chain([49, 64]) {
        let (g1, g2) = points(n);
        let (ours, theirs) = (miller_loop(&g1, &g2), blst_miller_loop(&g1, &g2));
        for result in [final_exp(&ours), final_exp(&theirs), ours.final_exp()] {
            assert_eq!(result, theirs.final_exp(), "n = {n}");
        }
    }
}

#[test]
fn blsts_infinity_drops_out_of_a_product() {
    for place in 0..9 {
        let (mut g1, mut g2) = points(9);
        let (p, q) = (g1.remove(place), g2.remove(place));
        let expected = blst_miller_loop(&g1, &g2).final_exp();
        for (p, q) in [(p, Default::default()), (Default::default(), q)] {
            let (mut g1, mut g2) = (g1.clone(), g2.clone());
            g1.insert(place, p);
            g2.insert(place, q);
            assert_eq!(final_exp(&miller_loop(&g1, &g2)), expected, "at {place}");
        }
    }
}
