/* Points of the curve. Each is checked once, as it is decompressed, and then goes to functions that check nothing. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { FP_WORDS = 6, FP_BYTES = 48 };

static const uint64_t ONE[FP_WORDS] = {1};
static const uint64_t TWO_TO_768[FP_WORDS] = {
	0xf4df1f341c341746, 0x0a76e6a609d104f1, 0x8de5476c4c95b6d5,
	0x67eb88a9939d83c0, 0x9a793e85b519952d, 0x11988fe592cae3aa,
};

/* In either group: each big-endian coordinate to Montgomery form. */
void kzg_words_of_points(uint64_t *r, const uint8_t *encoded, size_t bytes)
{
	for (; bytes; bytes -= FP_BYTES, encoded += FP_BYTES, r += FP_WORDS) {
		uint64_t x[FP_WORDS] = {0};
		for (int i = 0; i < FP_BYTES; i++)
			x[i / 8] |= (uint64_t)encoded[FP_BYTES - 1 - i] << i % 8 * 8;
		BLS(fp_mul_mont)(r, x, TWO_TO_768);
	}
}

bool kzg_read_points(g1_point *r, const uint8_t *compressed, size_t n)
{
	enum { STEP = 16 };
	for (size_t i = 0; i < n; i += STEP) {
		const size_t count = n - i < STEP ? n - i : STEP;
		uint8_t encoded[STEP * G1_BYTES];
		if (!BLS(g1_decompress_batch)(encoded, compressed + i * KZG_POINT_BYTES, count))
			return false;
		kzg_words_of_points((uint64_t *)(r + i), encoded, count * G1_BYTES);
	}
	return true;
}

void kzg_write_point(uint8_t compressed[KZG_POINT_BYTES], const g1_point *p)
{
	uint8_t encoded[G1_BYTES];
	BLS(g1_from_mont)(encoded, p->w);
	BLS(g1_compress)(compressed, encoded);
}

/* Whether e(p[0], q[0]) = e(p[1], q[1]). */
bool kzg_pairings_agree(const g1_point p[2], const g2_point q[2])
{
	g1_point sides[2] = {p[0], p[1]};
	uint64_t product[12 * FP_WORDS], one[12 * FP_WORDS] = {0}, *y = sides[1].w + FP_WORDS;
	const uint64_t zero[FP_WORDS] = {0};
	BLS(fp_sub)(y, zero, y);
	BLS(miller_loop_mont)(product, (const uint64_t *)sides, (const uint64_t *)q, 2);
	BLS(final_exp_mont)(product, product);
	BLS(fp_mul_mont)(one, ONE, TWO_TO_768);
	return !memcmp(product, one, sizeof one);
}

kzg_status kzg_commit(g1_point *r, const scalar f[N], const kzg_setup *setup)
{
	void *work = malloc(BLS(g1_msm_work_size)(N));
	if (!work)
		return KZG_NO_MEMORY;
	/* It refuses only a table that this process did not make. */
	if (!BLS(g1_msm_table_vartime)(r->w, setup->table, (const uint64_t *)f, N, work))
		abort();
	free(work);
	return KZG_OK;
}
