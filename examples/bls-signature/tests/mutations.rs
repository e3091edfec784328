//! On good, damaged and unusual input alike, the generated code and blst give the same answer.

use bls_signature::*;
use blst::{min_pk as theirs, BLST_ERROR::BLST_SUCCESS};

extern "C" {
    fn lg_bls12_381_g1_decompress_batch(p: *mut u8, c: *const u8, n: usize) -> i32;
    fn lg_bls12_381_g2_decompress_batch(p: *mut u8, c: *const u8, n: usize) -> i32;
    fn lg_bls12_381_g1_hash(p: *mut u8, msg: *const u8, len: usize, dst: *const u8, dst_len: usize) -> i32;
}

const P: [u64; 6] = [
    0x1a0111ea397fe69a, 0x4b1ba7b6434bacd7, 0x64774b84f38512bf, 0x6730d2a0f6b0f624, 0x1eabfffeb153ffff, 0xb9feffffffffaaab,
];

fn secret(k: usize) -> theirs::SecretKey {
    theirs::SecretKey::key_gen(&[k as u8; 32], b"").unwrap()
}

fn signed(k: usize, msg: &[u8]) -> (Signature, PublicKey) {
    (secret(k).sign(msg, DOMAIN, b"").compress(), secret(k).sk_to_pk().compress())
}

fn add(sum: &mut [u8], term: &[u8]) {
    let mut carry = 0;
    for (a, b) in sum.iter_mut().zip(term).rev() {
        carry = (carry >> 8) + *a as u32 + *b as u32;
        *a = carry as u8;
    }
}

/// Each flag on the point and on infinity; each coefficient at p, just past it, and with p added; and small and
/// nearby x, which are off the curve or outside the subgroup.
fn mutations<const N: usize>(good: [u8; N]) -> Vec<[u8; N]> {
    let p: Vec<u8> = P.iter().flat_map(|word| word.to_be_bytes()).collect();
    let edit = |mut point: [u8; N], change: &dyn Fn(&mut [u8; N])| {
        change(&mut point);
        point
    };
    let mut all = vec![[0xff; N]];
    for flags in 0..8 {
        all.extend([good, [0; N]].map(|point| edit(point, &|c| c[0] = c[0] & 31 | flags << 5)));
    }
    for at in (0..N).step_by(48) {
        for start in [good, edit([0; N], &|c| c[0] = 0x80), edit([0; N], &|c| c[0] = 0xc0)] {
            let shifted = edit(start, &|c| add(&mut c[at..at + 48], &p));
            all.push(shifted);
            all.extend((1..5).flat_map(|k| [start, shifted].map(|point| edit(point, &|c| c[at + 47] ^= k))));
        }
    }
    all
}

/// blst puts c1 first, and marks infinity.
fn in_our_order(point: &[u8]) -> Vec<u8> {
    let coordinates = point.chunks(point.len() / 2).flat_map(|coordinate| coordinate.chunks(48).rev());
    coordinates.flatten().map(|&byte| if point[0] & 0x40 == 0 { byte } else { 0 }).collect()
}

fn compare_decompression<const N: usize>(
    good: [u8; N],
    ours: unsafe extern "C" fn(*mut u8, *const u8, usize) -> i32,
    blst: impl Fn(&[u8; N]) -> Option<Vec<u8>>,
) {
    let all = mutations(good);
    let mut together = vec![1; 2 * N * all.len()];
    assert_eq!(unsafe { ours(together.as_mut_ptr(), all.concat().as_ptr(), all.len()) }, 0);
    for (c, in_batch) in all.iter().zip(together.chunks(2 * N)) {
        let mut point = vec![1; 2 * N];
        let ok = unsafe { ours(point.as_mut_ptr(), c.as_ptr(), 1) };
        assert_eq!(point, in_batch, "{c:02x?}");
        assert_eq!((ok, point), blst(c).map_or((0, vec![0; 2 * N]), |p| (1, in_our_order(&p))), "{c:02x?}");
    }
}

fn blst_verifies(sig: &Signature, key: &PublicKey, msg: &[u8]) -> bool {
    let (Ok(sig), Ok(key)) = (theirs::Signature::uncompress(sig), theirs::PublicKey::uncompress(key)) else {
        return false;
    };
    sig.verify(true, msg, DOMAIN, b"", &key, true) == BLST_SUCCESS
}

#[test]
fn decompression() {
    // The first coefficient of some of these leaves room to add p.
    for (sig, key) in (0..6).map(|k| signed(k, b"text")) {
        compare_decompression(key, lg_bls12_381_g1_decompress_batch, |c| {
            let point = theirs::PublicKey::uncompress(c).ok()?;
            unsafe { blst::blst_p1_affine_in_g1(&blst::blst_p1_affine::from(point)) }.then(|| point.serialize().to_vec())
        });
        compare_decompression(sig, lg_bls12_381_g2_decompress_batch, |c| {
            Some(theirs::Signature::sig_validate(c, false).ok()?.serialize().to_vec())
        });
    }
}

#[test]
fn verification_alone_and_in_each_place_of_a_batch() {
    let (sigs, keys): (Vec<_>, Vec<_>) = (0..5).map(|k| signed(k, b"text")).unzip();
    let bad_sigs = mutations(sigs[0]).into_iter().map(|sig| (sig, keys[0]));
    let bad_keys = mutations(keys[0]).into_iter().map(|key| (sigs[0], key));
    let mut accepted = 0;
    for (number, (sig, key)) in bad_sigs.chain(bad_keys).enumerate() {
        let wanted = blst_verifies(&sig, &key, b"text");
        accepted += wanted as usize;
        assert_eq!(verify(&sig, &key, b"text", DOMAIN), wanted, "{sig:02x?} {key:02x?}");
        let checked = CheckedKey::new(&key);
        assert_eq!(checked.is_some(), theirs::PublicKey::key_validate(&key).is_ok(), "{key:02x?}");
        assert_eq!(checked.is_some_and(|key| verify_same(&sig, &[key], b"text", DOMAIN)), wanted);
        let (mut sigs, mut keys) = (sigs.clone(), keys.clone());
        (sigs[number % 5], keys[number % 5]) = (sig, key);
        assert_eq!(verify_batch(&sigs, &keys, &[&b"text"[..]; 5], DOMAIN), wanted, "{sig:02x?} {key:02x?}");
    }
    assert_eq!(accepted, 2);
}

#[test]
fn aggregation() {
    let (sigs, keys): (Vec<_>, Vec<_>) = (0..70).map(|k| signed(k, b"")).unzip();
    let keys: Vec<_> = keys.iter().map(|key| CheckedKey::new(key).unwrap()).collect();
    assert!(verify_same(&aggregate(&sigs).unwrap(), &keys, b"", DOMAIN));
    assert!(!verify_same(&aggregate(&sigs[1..]).unwrap(), &keys, b"", DOMAIN));
    for sig in mutations(sigs[0]) {
        let pair = [sigs[0], sig];
        let wanted = theirs::AggregateSignature::aggregate_serialized(&[&pair[0], &pair[1]], true).ok();
        assert_eq!(aggregate(&pair), wanted.map(|sum| sum.to_signature().compress()), "{sig:02x?}");
    }
}

#[test]
fn messages_and_tags_of_many_lengths() {
    let (text, key): (Vec<u8>, _) = ((0..1000).map(|k| (k * k / 7) as u8).collect(), secret(1));
    assert_eq!(public_key(&key.to_bytes()), Some(key.sk_to_pk().compress()));
    for (len, tag_len) in (0..130).map(|len| (len, len / 2)).chain([(0, 255), (0, 256), (1000, 257), (1, 1000)]) {
        let (msg, dst) = (&text[..len], &text[1000 - tag_len..]);
        assert_eq!(sign(&key.to_bytes(), msg, dst), Some(key.sign(msg, dst, b"").compress()), "{len} {tag_len}");
        let (mut ours, mut wanted, mut point) = ([0; 96], [0; 96], Default::default());
        unsafe {
            lg_bls12_381_g1_hash(ours.as_mut_ptr(), msg.as_ptr(), len, dst.as_ptr(), tag_len);
            blst::blst_hash_to_g1(&mut point, msg.as_ptr(), len, dst.as_ptr(), tag_len, std::ptr::null(), 0);
            blst::blst_p1_serialize(wanted.as_mut_ptr(), &point);
        }
        assert_eq!(ours, wanted, "{len} {tag_len}");
    }
}
