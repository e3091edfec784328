/* What the jobs need of blst beyond its public header. */
#include <blst.h>

/* The assembly behind blst_fp_mul and its kin. Calling it directly saves blst a wrapper. */
void mulx_mont_384(void *r, const void *a, const void *b, const void *p, limb_t n0);
void sqrx_mont_384(void *r, const void *a, const void *p, limb_t n0);
void mulx_mont_384x(void *r, const void *a, const void *b, const void *p, limb_t n0);
void sqrx_mont_384x(void *r, const void *a, const void *p, limb_t n0);
void add_mod_384(void *r, const void *a, const void *b, const void *p);
void sub_mod_384(void *r, const void *a, const void *b, const void *p);
void add_mod_384x(void *r, const void *a, const void *b, const void *p);
void sub_mod_384x(void *r, const void *a, const void *b, const void *p);
extern const limb_t BLS12_381_P[6];

#define MODULUS BLS12_381_P
#define MONTGOMERY BLS12_381_P, 0x89f3fffcfffcfffd /* -1/p modulo 2^64 */

static inline void words_from_blst(uint64_t *words, const blst_fp *values, size_t count)
{
    for (size_t k = 0; k < count; k++)
        blst_uint64_from_fp(words + 6 * k, values + k);
}

static inline void bytes_from_blst(uint8_t *bytes, const blst_fp *values, size_t count)
{
    for (size_t k = 0; k < count; k++)
        blst_bendian_from_fp(bytes + 48 * k, values + k);
}

/* blst's shared Miller loop. A null pointer in its lists means that the next point follows in memory. */
static inline void shared_miller_loop(blst_fp12 *f, const void *g1, const void *g2, size_t count)
{
    const blst_p1_affine *ps[] = {g1, NULL};
    const blst_p2_affine *qs[] = {g2, NULL};
    blst_miller_loop_n(f, qs, ps, count);
}

static inline int product_is_one(const void *g1, const void *g2, size_t count)
{
    blst_fp12 f;
    shared_miller_loop(&f, g1, g2, count);
    blst_final_exp(&f, &f);
    return blst_fp12_is_one(&f);
}
