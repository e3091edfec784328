//! Compares results and times with arkworks' own. Our times include the conversions.

use ark_bls12_381::{Fr, G1Affine, G1Projective};
use ark_ec::{CurveGroup, VariableBaseMSM};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use ark_std::UniformRand;
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;

fn timed<T>(best: &mut Duration, job: &mut impl FnMut() -> T) -> T {
    let start = Instant::now();
    let result = job();
    *best = start.elapsed().min(*best);
    result
}

fn compare<T: PartialEq>(name: &str, mut ours: impl FnMut() -> T, mut theirs: impl FnMut() -> T) {
    let (mut our_time, mut their_time) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        assert!(timed(&mut our_time, &mut ours) == timed(&mut their_time, &mut theirs), "{name} differs");
    }
    let ratio = their_time.as_secs_f64() / our_time.as_secs_f64();
    println!("{name}: equal; lanegen {our_time:.2?}, arkworks {their_time:.2?}, {ratio:.2} times as fast");
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log_n = std::env::args().nth(1).map_or(Ok(14), |word| word.parse())?;
    let mut ours = arkworks_example::Domain::new(log_n)?;
    let theirs = Radix2EvaluationDomain::<Fr>::new(1 << log_n).ok_or("arkworks has no such domain")?;

    let random = &mut ark_std::test_rng();
    let scalars: Vec<_> = (0..1 << log_n).map(|_| Fr::rand(random)).collect();
    // The first is infinity.
    let step = G1Projective::rand(random);
    let multiples = std::iter::successors(Some(G1Projective::default()), |point| Some(*point + step));
    let bases: Vec<G1Affine> = G1Projective::normalize_batch(&multiples.take(1 << log_n).collect::<Vec<_>>());

    let their_msm = || Ok(G1Projective::msm_unchecked(&bases, &scalars).into_affine());
    compare("MSM", || arkworks_example::msm(&bases, &scalars), their_msm);
    compare("NTT", || ours.fft(&scalars), || Ok(theirs.fft(&scalars)));
    compare("inverse NTT", || ours.ifft(&scalars), || Ok(theirs.ifft(&scalars)));
    Ok(())
}
