/* Scalars, and polynomials that are given by their values. */
#include <string.h>

#include "internal.h"

static const scalar ONE = {{1}};
static const scalar ORDER = {{0xffffffff00000001, 0x53bda402fffe5bfe, 0x3339d80809a1d805, 0x73eda753299d7d48}};
static const scalar TWO_TO_512 = {{0xc999e990f3f29c6d, 0x2b6cedcb87925c23, 0x05d314967254398f, 0x0748d9d99f59ff11}};
/* 1 / N, in Montgomery form: 2^256 / N. */
static const scalar OVER_N = {{0, 0, 0, (uint64_t)1 << (64 - LOG_N)}};

bool kzg_read_scalar(scalar *x, const uint8_t bytes[KZG_SCALAR_BYTES])
{
	for (int k = 0; k < 4; k++) {
		const uint8_t *b = bytes + 8 * (3 - k);
		x->w[k] = (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 | (uint64_t)b[3] << 32
			| (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 | (uint64_t)b[6] << 8 | b[7];
	}
	int top = 3;
	while (top && x->w[top] == ORDER.w[top])
		top--;
	return x->w[top] < ORDER.w[top];
}

void kzg_write_scalar(uint8_t bytes[KZG_SCALAR_BYTES], const scalar *x)
{
	for (int i = 0; i < KZG_SCALAR_BYTES; i++)
		bytes[KZG_SCALAR_BYTES - 1 - i] = (uint8_t)(x->w[i / 8] >> i % 8 * 8);
}

scalar kzg_scalar_of_digest(const uint8_t digest[32])
{
	scalar x;
	if (!kzg_read_scalar(&x, digest))
		BLS(fr_reduce_array)(x.w, x.w, 1);
	return x;
}

scalar kzg_to_montgomery(const scalar *x)
{
	scalar r;
	BLS(fr_mul_mont)(r.w, x->w, TWO_TO_512.w);
	return r;
}

static void fill(scalar *r, scalar x, size_t n)
{
	for (size_t i = 0; i < n; i++)
		r[i] = x;
}

/* r[i] is first times ratio^i, in the form of first. */
void kzg_powers(scalar *r, const scalar *first, const scalar *ratio, size_t n)
{
	fill(r, *first, n);
	BLS(fr_coset_shift)(r->w, r->w, ratio->w, n);
}

void kzg_make_domain(domain *d, void *ntt_work)
{
	/* The roots are the values of the polynomial X. */
	memset(d->roots, 0, sizeof d->roots);
	d->roots[1] = kzg_to_montgomery(&ONE);
	BLS(fr_ntt)(d->roots->w, ntt_work);
	for (size_t half = 1; half < N; half *= 2)
		for (size_t i = 0; i < half; i++)
			d->halving[half + i] = d->roots[(N - i * (N / 2 / half)) % N];
	d->reversed[0] = 0;
	for (size_t i = 1; i < N; i++)
		d->reversed[i] = (uint16_t)((d->reversed[i / 2] | i % 2 * N) / 2);
}

bool kzg_read_blob(scalar f[N], const uint8_t blob[KZG_BLOB_BYTES], const domain *d)
{
	for (size_t i = 0; i < N; i++)
		if (!kzg_read_scalar(&f[d->reversed[i]], blob + i * KZG_SCALAR_BYTES))
			return false;
	return true;
}

/* f(z) is g(z^2), where 2 g(x^2) = f(x) + f(-x) + z (f(x) - f(-x)) / x. Halving so until one value is left takes
 * two products for each value and no inversion, and holds where z is a root of unity too. */
scalar kzg_evaluate(const scalar f[N], const scalar *z, scalar scratch[N], const domain *d)
{
	enum { STEP = 128 };
	scalar power = kzg_to_montgomery(z), powers[STEP], odd[STEP];
	for (size_t half = N / 2; half; half /= 2, f = scratch) {
		const size_t n = half < STEP ? half : STEP;
		fill(powers, power, n);
		for (size_t i = 0; i < half; i += n) {
			BLS(fr_sub_array)(odd->w, f[i].w, f[half + i].w, n);
			BLS(fr_add_array)(scratch[i].w, f[i].w, f[half + i].w, n);
			BLS(fr_mul_mont_array)(odd->w, odd->w, d->halving[half + i].w, n);
			BLS(fr_mul_mont_array)(odd->w, odd->w, powers->w, n);
			BLS(fr_add_array)(scratch[i].w, scratch[i].w, odd->w, n);
		}
		BLS(fr_sqr_mont)(power.w, power.w);
	}
	scalar y;
	BLS(fr_mul_mont)(y.w, f->w, OVER_N.w);
	return y;
}

/* Replaces f by (f - f(z)) / (X - z), and returns f(z). */
scalar kzg_divide(scalar f[N], const scalar *z, scalar scratch[N], const domain *d)
{
	const scalar y = kzg_evaluate(f, z, scratch, d), point = kzg_to_montgomery(z);
	fill(scratch, y, N);
	BLS(fr_sub_array)(f->w, f->w, scratch->w, N);
	fill(scratch, point, N);
	BLS(fr_sub_array)(scratch->w, d->roots->w, scratch->w, N);
	BLS(fr_batch_inv_mont)(scratch->w, scratch->w, N);
	BLS(fr_mul_mont_array)(f->w, f->w, scratch->w, N);

	/* Where z is a root, that left 0. The quotient has no term in X^(N - 1), so the sum of x f(x) must be 0. */
	for (size_t at = 0; at < N; at++) {
		if (memcmp(&point, &d->roots[at], sizeof point))
			continue;
		BLS(fr_mul_mont_array)(scratch->w, f->w, d->roots->w, N);
		for (size_t half = N / 2; half; half /= 2)
			BLS(fr_add_array)(scratch->w, scratch->w, scratch[half].w, half);
		BLS(fr_mul_mont)(f[at].w, scratch->w, d->roots[(N + N / 2 - at) % N].w); /* by -1 / z */
	}
	return y;
}
