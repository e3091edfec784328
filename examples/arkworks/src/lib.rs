//! The generated MSM and NTT, under arkworks' types. Both keep an element as the same Montgomery words.

use ark_bls12_381::{Fq, Fr, G1Affine};
use ark_ec::AffineRepr;
use ark_ff::{BigInt, PrimeField};
use bls12_381::{Error, FrNttWork};

pub fn msm(bases: &[G1Affine], scalars: &[Fr]) -> Result<G1Affine, Error> {
    let points: Vec<_> = bases.iter().map(words).collect();
    let integers: Vec<_> = scalars.iter().map(|scalar| scalar.into_bigint().0).collect();
    bls12_381::g1_msm_mont_vartime(&points, &integers).map(point)
}

/// Infinity is all zero.
fn words(point: &G1Affine) -> [u64; 12] {
    let mut words = [0; 12];
    if let Some((x, y)) = point.xy() {
        words[..6].copy_from_slice(&x.0 .0);
        words[6..].copy_from_slice(&y.0 .0);
    }
    words
}

fn point(words: [u64; 12]) -> G1Affine {
    let coordinate = |at: usize| Fq::new_unchecked(BigInt(std::array::from_fn(|i| words[at + i])));
    if words == [0; 12] {
        G1Affine::identity()
    } else {
        G1Affine::new_unchecked(coordinate(0), coordinate(6))
    }
}

/// The same points as arkworks' `Radix2EvaluationDomain` of this size, in the same order.
pub struct Domain(FrNttWork);

impl Domain {
    pub fn new(log_n: usize) -> Result<Self, Error> {
        bls12_381::fr_ntt_init(log_n).map(Self)
    }

    pub fn fft(&mut self, coefficients: &[Fr]) -> Result<Vec<Fr>, Error> {
        in_words(coefficients, |a| bls12_381::fr_ntt(a, &mut self.0))
    }

    pub fn ifft(&mut self, values: &[Fr]) -> Result<Vec<Fr>, Error> {
        in_words(values, |a| bls12_381::fr_intt(a, &mut self.0))
    }
}

/// arkworks does not promise its layout, so the words are copied.
fn in_words(a: &[Fr], change: impl FnOnce(&mut [[u64; 4]]) -> Result<(), Error>) -> Result<Vec<Fr>, Error> {
    let mut words: Vec<_> = a.iter().map(|x| x.0 .0).collect();
    change(&mut words)?;
    Ok(words.into_iter().map(|x| Fr::new_unchecked(BigInt(x))).collect())
}
