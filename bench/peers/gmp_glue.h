/* Reductions on GMP's mpn layer. The internal routines are the ones that mpn_mul_n, mpn_sqr and mpn_powm
   reach at these sizes; calling them directly spares the peer its dispatch. */
#include <gmp.h>

void __gmpn_mul_basecase(mp_ptr r, mp_srcptr a, mp_size_t an, mp_srcptr b, mp_size_t bn);
void __gmpn_sqr_basecase(mp_ptr r, mp_srcptr a, mp_size_t n);
mp_limb_t __gmpn_redc_1(mp_ptr r, mp_ptr wide, mp_srcptr modulus, mp_size_t n, mp_limb_t minus_inverse);

/* Modulo 2^(64n - spare) - c. Like our kernels it leaves the result partly reduced, below twice that. */
static inline void gmp_fold(mp_ptr r, mp_ptr wide, mp_size_t n, int spare, mp_limb_t c)
{
    mp_limb_t top = mpn_addmul_1(wide, wide + n, n, c << spare) << spare | wide[n - 1] >> (64 - spare);
    wide[n - 1] &= ~(mp_limb_t)0 >> spare;
    mpn_add_1(r, wide, n, top * c);
}

/* Montgomery's reduction, to a result that fits n words. */
static inline void gmp_redc(mp_ptr r, mp_ptr wide, mp_srcptr modulus, mp_size_t n, mp_limb_t minus_inverse)
{
    if (__gmpn_redc_1(r, wide, modulus, n, minus_inverse) || mpn_cmp(r, modulus, n) >= 0)
        mpn_sub_n(r, r, modulus, n);
}

static inline void gmp_widen(mp_ptr wide, mp_srcptr a, mp_size_t n)
{
    for (mp_size_t i = 0; i < 2 * n; i++)
        wide[i] = i < n ? a[i] : 0;
}

static inline void gmp_below(mp_ptr r, mp_srcptr modulus, mp_size_t n)
{
    if (mpn_cmp(r, modulus, n) >= 0)
        mpn_sub_n(r, r, modulus, n);
}
