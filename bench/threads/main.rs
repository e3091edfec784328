use bls12_381::*;
use std::time::Instant;

const ROUNDS: usize = 40;

fn pools() -> [rayon::ThreadPool; 2] {
    [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

fn compare(name: &str, job: impl Fn() + Sync) {
    let pools = pools();
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        for (pool, best) in pools.iter().zip(&mut best) {
            let start = Instant::now();
            pool.install(&job);
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    println!("Rust, {name}: {:.2}x", best[0] / best[1]);
}

fn main() {
    let encoded: Vec<_> = (0..1u32 << 14).map(|i| g1_hash(&i.to_le_bytes(), b"bench").unwrap()).collect();
    let mut points = vec![[0; 12]; encoded.len()];
    g1_to_mont_batch(&mut points, &encoded).unwrap();
    let scalars: Vec<_> = points.iter().map(|p| [p[0], p[1], p[2], p[3] >> 2]).collect();
    for n in [1 << 12, 1 << 14] {
        compare(&format!("G1 MSM of {n}"), || assert!(g1_msm_mont_vartime(&points[..n], &scalars[..n]).is_ok()));
    }
    compare("making a table of 1024", || assert!(g1_msm_table_init_vartime(&points[..1024]).is_ok()));
    // A table keeps the parts that it was made in.
    let tables = pools().map(|pool| pool.install(|| g1_msm_table_init_vartime(&points[..4096])).unwrap());
    compare("G1 MSM on a table of 4096", || {
        assert!(g1_msm_table_vartime(&tables[rayon::current_num_threads() - 1], &scalars[..4096]).is_ok())
    });

    let secrets: Vec<_> = (1..=64).map(|i| [i; 32]).collect();
    let keys: Vec<_> = secrets.iter().map(|secret| sig_public_key(secret).unwrap()).collect();
    let sigs: Vec<_> = secrets.iter().map(|secret| sig_sign(secret, secret, b"bench").unwrap()).collect();
    compare("batch of 64 signatures", || sig_verify_batch_vartime(&sigs, &keys, &secrets, b"bench").unwrap());
}
