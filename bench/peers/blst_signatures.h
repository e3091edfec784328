/* BLS signatures through blst, from bytes to bytes, by the quickest calls that it has for each job. */
#include "blst_glue.h"

#define TAG (const uint8_t *)"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_", 43
enum { MESSAGE_BYTES = 32 };

static inline int read_key(blst_p1_affine *p, const uint8_t *pk)
{
    return blst_p1_uncompress(p, pk) == BLST_SUCCESS && !blst_p1_affine_is_inf(p) && blst_p1_affine_in_g1(p);
}

static inline int read_signature(blst_p2_affine *q, const uint8_t *sig)
{
    return blst_p2_uncompress(q, sig) == BLST_SUCCESS && blst_p2_affine_in_g2(q);
}

static inline void hash_message(blst_p2_affine *q, const uint8_t *msg)
{
    blst_p2 h;
    blst_hash_to_g2(&h, msg, MESSAGE_BYTES, TAG, NULL, 0);
    blst_p2_to_affine(q, &h);
}

static inline void sign_message(uint8_t *sig, const uint8_t *sk, const uint8_t *msg)
{
    blst_scalar k;
    blst_p2 h;
    blst_scalar_from_bendian(&k, sk);
    blst_hash_to_g2(&h, msg, MESSAGE_BYTES, TAG, NULL, 0);
    blst_sign_pk_in_g1(&h, &h, &k);
    blst_p2_compress(sig, &h);
}

/* One shared Miller loop, which is quicker than the two of blst_core_verify_pk_in_g1. */
static inline int verify_checked(const uint8_t *sig, const blst_p1_affine *key, const uint8_t *msg)
{
    const blst_p1_affine g1[2] = {*key, BLS12_381_NEG_G1};
    blst_p2_affine g2[2];
    hash_message(g2, msg);
    return read_signature(g2 + 1, sig) && product_is_one(g1, g2, 2);
}

static inline int verify(const uint8_t *sig, const uint8_t *pk, const uint8_t *msg)
{
    blst_p1_affine key;
    return read_key(&key, pk) && verify_checked(sig, &key, msg);
}

static inline int verify_same(const uint8_t *sig, const blst_p1_affine *keys, size_t n, const uint8_t *msg)
{
    const blst_p1_affine *list[] = {keys, NULL};
    blst_p1 sum;
    blst_p1_affine key;
    blst_p1s_add(&sum, list, n);
    blst_p1_to_affine(&key, &sum);
    return verify_checked(sig, &key, msg);
}

/* As the crate's verify_multiple_aggregate_signatures, with the 64-bit weights that clients give it. */
static inline int verify_batch(void *context, const uint8_t *sigs, const uint8_t *pks, size_t n, const uint8_t *msgs, const uint8_t *weights)
{
    blst_pairing_init(context, true, TAG);
    for (size_t i = 0; i < n; i++) {
        blst_p1_affine key;
        blst_p2_affine sig;
        if (!read_key(&key, pks + 48 * i) || !read_signature(&sig, sigs + 96 * i)) return 0;
        if (blst_pairing_mul_n_aggregate_pk_in_g1(context, &key, &sig, weights + 8 * i, 64, msgs + MESSAGE_BYTES * i, MESSAGE_BYTES, NULL, 0)) return 0;
    }
    blst_pairing_commit(context);
    return blst_pairing_finalverify(context, NULL);
}

/* Key i is i + 1 times the first. */
static inline void make_keys(uint8_t *pks, blst_p1_affine *keys, const uint8_t *sk, size_t n)
{
    blst_scalar k;
    blst_p1 first, key;
    blst_scalar_from_bendian(&k, sk);
    blst_sk_to_pk_in_g1(&first, &k);
    key = first;
    for (size_t i = 0; i < n; i++) {
        blst_p1_to_affine(keys + i, &key);
        blst_p1_affine_compress(pks + 48 * i, keys + i);
        blst_p1_add_or_double(&key, &key, &first);
    }
}
