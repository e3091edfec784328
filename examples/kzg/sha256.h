/* SHA-256 (FIPS 180-4). Hashing is a quarter of a blob's verification even with x86's instructions for it. */
#ifndef KZG_SHA256_H
#define KZG_SHA256_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint32_t state[8];
	uint64_t length;
	uint8_t pending[64];
	bool by_instructions;
} sha256;

/* Slow in a virtual machine, so ask once. */
bool kzg_has_sha_instructions(void);

sha256 kzg_sha256_begin(bool by_instructions);
void kzg_sha256_add(sha256 *hash, const void *data, size_t size);
void kzg_sha256_end(sha256 *hash, uint8_t digest[32]);

#endif
