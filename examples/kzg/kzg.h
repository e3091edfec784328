/* EIP-4844's KZG commitments to blobs, on lanegen's out/bls12-381. docs/kzg.md is the manual.
 *
 * All inputs are public: nothing here is constant-time. Threads may share a setup. */
#ifndef KZG_H
#define KZG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	KZG_SCALAR_BYTES = 32, /* big-endian, and below the group's order */
	KZG_POINT_BYTES = 48, /* a commitment or a proof: a compressed point of G1 */
	KZG_BLOB_SCALARS = 4096,
	KZG_BLOB_BYTES = KZG_BLOB_SCALARS * KZG_SCALAR_BYTES,
};

/* On any status but KZG_OK, a function's outputs are zero or false. */
typedef enum { KZG_OK, KZG_BAD_SCALAR, KZG_BAD_POINT, KZG_NO_MEMORY } kzg_status;

typedef struct kzg_setup kzg_setup;

/* Reads c-kzg's trusted_setup.txt, and checks that all its points are powers of one secret.
 * If that fails, returns NULL and puts one line in error, as snprintf would. */
kzg_setup *kzg_load_setup(const char *path, char *error, size_t error_size);
void kzg_free_setup(kzg_setup *setup);

/* blob_to_kzg_commitment */
kzg_status kzg_blob_to_commitment(uint8_t commitment[KZG_POINT_BYTES], const uint8_t blob[KZG_BLOB_BYTES],
	const kzg_setup *setup);

/* compute_kzg_proof: y is the value of the blob's polynomial at z. */
kzg_status kzg_compute_proof(uint8_t proof[KZG_POINT_BYTES], uint8_t y[KZG_SCALAR_BYTES],
	const uint8_t blob[KZG_BLOB_BYTES], const uint8_t z[KZG_SCALAR_BYTES], const kzg_setup *setup);

/* compute_blob_kzg_proof: it does not check that the commitment is this blob's. */
kzg_status kzg_compute_blob_proof(uint8_t proof[KZG_POINT_BYTES], const uint8_t blob[KZG_BLOB_BYTES],
	const uint8_t commitment[KZG_POINT_BYTES], const kzg_setup *setup);

/* verify_kzg_proof. Here and below, the verdict is *valid: a well-formed but false proof has the status KZG_OK. */
kzg_status kzg_verify_proof(bool *valid, const uint8_t commitment[KZG_POINT_BYTES], const uint8_t z[KZG_SCALAR_BYTES],
	const uint8_t y[KZG_SCALAR_BYTES], const uint8_t proof[KZG_POINT_BYTES], const kzg_setup *setup);

/* verify_blob_kzg_proof */
kzg_status kzg_verify_blob_proof(bool *valid, const uint8_t blob[KZG_BLOB_BYTES],
	const uint8_t commitment[KZG_POINT_BYTES], const uint8_t proof[KZG_POINT_BYTES], const kzg_setup *setup);

/* verify_blob_kzg_proof_batch: each buffer has n items, one after another. No blobs at all are valid. */
kzg_status kzg_verify_blob_proof_batch(bool *valid, const uint8_t *blobs, const uint8_t *commitments,
	const uint8_t *proofs, size_t n, const kzg_setup *setup);

#ifdef __cplusplus
}
#endif

#endif
