#include "sha256.h"

#include <string.h>

static const uint32_t ROUND_CONSTANTS[64] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
	0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
	0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
	0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
	0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
	0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
	0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t x, int count)
{
	return x >> count | x << (32 - count);
}

static void compress_in_c(uint32_t state[8], const uint8_t *block)
{
	uint32_t w[64];
	for (int t = 0; t < 16; t++, block += 4)
		w[t] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
	for (int t = 16; t < 64; t++) {
		const uint32_t x = w[t - 15], y = w[t - 2];
		w[t] = w[t - 16] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[t - 7] + (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
	}
	uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
	for (int t = 0; t < 64; t++) {
		const uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (g ^ (e & (f ^ g))) + ROUND_CONSTANTS[t] + w[t];
		const uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
		h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
	}
	state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>

bool kzg_has_sha_instructions(void)
{
	unsigned a, b, c, d;
	return __get_cpuid(1, &a, &b, &c, &d) && c & bit_SSSE3 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_SHA;
}

/* The instructions keep the state as F E B A and H G D C, from the lowest lane up. */
__attribute__((target("sha,ssse3"))) static void compress_by_instructions(uint32_t state[8], const uint8_t *block, size_t n)
{
	const __m128i big_endian = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
	static const int LANES[8] = {5, 4, 1, 0, 7, 6, 3, 2};
	uint32_t lanes[8];
	for (int i = 0; i < 8; i++)
		lanes[i] = state[LANES[i]];
	__m128i abef = _mm_loadu_si128((const __m128i *)lanes), cdgh = _mm_loadu_si128((const __m128i *)lanes + 1);
	for (; n; n--, block += 64) {
		const __m128i old_abef = abef, old_cdgh = cdgh;
		__m128i w[4];
#pragma GCC unroll 16
		for (int t = 0; t < 16; t++) {
			if (t < 4) {
				w[t] = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)block + t), big_endian);
			} else {
				const __m128i last = w[(t + 3) % 4], seventh_last = _mm_alignr_epi8(last, w[(t + 2) % 4], 4);
				w[t % 4] = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(w[t % 4], w[(t + 1) % 4]), seventh_last), last);
			}
			const __m128i sums = _mm_add_epi32(w[t % 4], _mm_loadu_si128((const __m128i *)ROUND_CONSTANTS + t));
			cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
			abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(sums, sums));
		}
		abef = _mm_add_epi32(abef, old_abef);
		cdgh = _mm_add_epi32(cdgh, old_cdgh);
	}
	_mm_storeu_si128((__m128i *)lanes, abef);
	_mm_storeu_si128((__m128i *)lanes + 1, cdgh);
	for (int i = 0; i < 8; i++)
		state[LANES[i]] = lanes[i];
}
#define HAS_INSTRUCTIONS
#else
bool kzg_has_sha_instructions(void)
{
	return false;
}
#endif

static void compress(sha256 *hash, const uint8_t *blocks, size_t n)
{
#ifdef HAS_INSTRUCTIONS
	if (hash->by_instructions) {
		compress_by_instructions(hash->state, blocks, n);
		return;
	}
#endif
	for (size_t i = 0; i < n; i++)
		compress_in_c(hash->state, blocks + 64 * i);
}

sha256 kzg_sha256_begin(bool by_instructions)
{
	return (sha256){
		.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19},
		.by_instructions = by_instructions,
	};
}

void kzg_sha256_add(sha256 *hash, const void *data, size_t size)
{
	for (const uint8_t *bytes = data; size;) {
		const size_t held = hash->length % 64;
		size_t taken = size - size % 64;
		if (!held && taken) {
			compress(hash, bytes, taken / 64);
		} else {
			taken = size < 64 - held ? size : 64 - held;
			memcpy(hash->pending + held, bytes, taken);
			compress(hash, hash->pending, (held + taken) / 64);
		}
		hash->length += taken, bytes += taken, size -= taken;
	}
}

void kzg_sha256_end(sha256 *hash, uint8_t digest[32])
{
	uint8_t padding[64 + 8] = {0x80};
	const size_t before_length = 64 - (hash->length + 8) % 64;
	for (size_t i = 0; i < 8; i++)
		padding[before_length + i] = (uint8_t)(8 * hash->length >> (56 - 8 * i));
	kzg_sha256_add(hash, padding, before_length + 8);
	for (int i = 0; i < 32; i++)
		digest[i] = (uint8_t)(hash->state[i / 4] >> (24 - i % 4 * 8));
}
