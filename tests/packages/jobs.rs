//! What a user of the crate does with lengths, states and threads.

use bls12_381::*;

fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

#[test]
fn an_msm_is_the_same_on_any_number_of_threads() {
    let points: Vec<_> = (0..201u8).map(|i| g1_hash(&[i], b"tag").unwrap()).collect();
    let scalars: Vec<_> = (0..201u8).map(|i| std::array::from_fn(|j| i.wrapping_mul(37) ^ j as u8)).collect();
    let word = |s: &[u8; 32], j: usize| u64::from_be_bytes(s[24 - 8 * j..][..8].try_into().unwrap());
    let integers: Vec<_> = scalars.iter().map(|s| std::array::from_fn(|j| word(s, j))).collect();
    let mut words = vec![[0; 12]; points.len()];
    g1_to_mont_batch(&mut words, &points).unwrap();

    for n in [0, 1, 63, 64, 65, 201] {
        let table = g1_msm_table_init_vartime(&words[..n]).unwrap();
        let expected = g1_msm_table_vartime(&table, &integers[..n]).unwrap();
        for threads in [1, 2, 3, 7] {
            assert_eq!(on_threads(threads, || g1_msm_mont_vartime(&words[..n], &integers[..n])), Ok(expected));
            assert_eq!(on_threads(threads, || g1_msm_vartime(&points[..n], &scalars[..n])), Ok(g1_from_mont(&expected)));
        }
    }
    for damaged in [0, 200] {
        let mut points = points.clone();
        points[damaged][95] ^= 1;
        assert_eq!(on_threads(3, || g1_msm_vartime(&points, &scalars)), Err(Error::Refused));
    }
    assert_eq!(g1_msm_vartime(&points, &scalars[1..]), Err(Error::Length));
    assert_eq!(g1_to_mont_batch(&mut words[1..], &points), Err(Error::Length));
    let table = g1_msm_table_init_vartime(&words[..5]).unwrap();
    assert_eq!(g1_msm_table_vartime(&table, &integers[..6]), Err(Error::Length));
}

#[test]
fn a_table_is_made_and_used_in_parts() {
    let mut some = [[0; 12]; 7];
    g1_to_mont_batch(&mut some, &[1, 2, 3, 4, 5, 6, 7].map(|i| g1_hash(&[i], b"tag").unwrap())).unwrap();
    let points: Vec<_> = (0..801).map(|i| some[i % 7]).collect();
    let scalars: Vec<_> = (0..801).map(|i| [i * i, 1, 2, i]).collect();
    let expected = g1_msm_mont_vartime(&points, &scalars).unwrap();
    for threads in [1, 3] {
        let table = on_threads(threads, || g1_msm_table_init_vartime(&points)).unwrap();
        assert_eq!(on_threads(2, || g1_msm_table_vartime(&table, &scalars)), Ok(expected));
        assert_eq!(g1_msm_table_vartime(&table, &scalars[1..]), Err(Error::Length));
    }
    assert_eq!(g1_msm_sum_vartime(&points), g1_msm_mont_vartime(&points, &[[1, 0, 0, 0]; 801]));
}

#[test]
fn a_batch_is_refused_for_a_wrong_signature_in_any_part() {
    let secrets: Vec<_> = (1..=35).map(|i| [i; 32]).collect();
    let messages: Vec<_> = (0..35).map(|i| vec![7; i]).collect();
    let keys: Vec<_> = secrets.iter().map(|secret| sig_public_key(secret).unwrap()).collect();
    let sigs: Vec<_> = secrets.iter().zip(&messages).map(|(secret, m)| sig_sign(secret, m, b"tag").unwrap()).collect();
    let verify = |sigs: &[[u8; 96]]| on_threads(3, || sig_verify_batch_vartime(sigs, &keys, &messages, b"tag"));
    assert_eq!(verify(&sigs), Ok(()));
    for wrong in [0, 15, 16, 34] {
        let mut sigs = sigs.clone();
        sigs[wrong] = sigs[1];
        assert_eq!(verify(&sigs), Err(Error::Refused));
    }
    assert_eq!(verify(&sigs[1..]), Err(Error::Length));
    assert_eq!(sig_verify_batch_vartime(&[], &[], &messages[..0], b"tag"), Err(Error::Refused));
    assert_eq!(sig_sign(&[0; 32], b"", b"tag"), Err(Error::Refused));
}

#[test]
fn a_transform_takes_the_size_that_its_work_was_made_for() {
    let mut work = fr_ntt_init(7).unwrap();
    let mut a = vec![[0; 4]; 128];
    a[0][0] = 5;
    fr_ntt(&mut a, &mut work).unwrap();
    assert_eq!(a, [[5, 0, 0, 0]; 128]);
    assert_eq!(fr_ntt(&mut a[1..], &mut work), Err(Error::Length));
    assert!(matches!(fr_ntt_init(33), Err(Error::Size)) && matches!(fr_ntt_init(usize::MAX), Err(Error::Size)));
}
