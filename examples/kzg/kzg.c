/* The six functions of EIP-4844. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "sha256.h"

typedef struct { scalar f[N], scratch[N]; } polynomial;

/* That a commitment's polynomial is y at z. */
typedef struct { scalar z, y; } claim;

static sha256 begin_transcript(const char domain_name[16], uint64_t first, uint64_t second, const kzg_setup *setup)
{
	sha256 hash = kzg_sha256_begin(setup->has_sha_instructions);
	uint8_t numbers[16];
	for (int i = 0; i < 16; i++)
		numbers[i] = (uint8_t)((i < 8 ? first : second) >> (56 - i % 8 * 8));
	kzg_sha256_add(&hash, domain_name, 16);
	kzg_sha256_add(&hash, numbers, sizeof numbers);
	return hash;
}

static scalar end_transcript(sha256 *hash)
{
	uint8_t digest[32];
	kzg_sha256_end(hash, digest);
	return kzg_scalar_of_digest(digest);
}

static scalar blob_challenge(const uint8_t *blob, const uint8_t *commitment, const kzg_setup *setup)
{
	sha256 hash = begin_transcript("FSBLOBVERIFY_V1_", 0, N, setup);
	kzg_sha256_add(&hash, blob, KZG_BLOB_BYTES);
	kzg_sha256_add(&hash, commitment, KZG_POINT_BYTES);
	return end_transcript(&hash);
}

static scalar batch_challenge(const uint8_t *commitments, const claim *claims, const uint8_t *proofs, size_t n,
	const kzg_setup *setup)
{
	sha256 hash = begin_transcript("RCKZGBATCH___V1_", N, n, setup);
	for (size_t i = 0; i < n; i++) {
		uint8_t scalars[2 * KZG_SCALAR_BYTES];
		kzg_write_scalar(scalars, &claims[i].z);
		kzg_write_scalar(scalars + KZG_SCALAR_BYTES, &claims[i].y);
		kzg_sha256_add(&hash, commitments + i * KZG_POINT_BYTES, KZG_POINT_BYTES);
		kzg_sha256_add(&hash, scalars, sizeof scalars);
		kzg_sha256_add(&hash, proofs + i * KZG_POINT_BYTES, KZG_POINT_BYTES);
	}
	return end_transcript(&hash);
}

/* Commits to the blob's polynomial. With a z, commits to its quotient by X - z instead, and sets y. */
static kzg_status commit_to_blob(uint8_t *result, scalar *y, const uint8_t *blob, const scalar *z, const kzg_setup *setup)
{
	polynomial *p = malloc(sizeof *p);
	g1_point point;
	kzg_status status = !p ? KZG_NO_MEMORY : kzg_read_blob(p->f, blob, &setup->domain) ? KZG_OK : KZG_BAD_SCALAR;
	if (!status) {
		if (z)
			*y = kzg_divide(p->f, z, p->scratch, &setup->domain);
		status = kzg_commit(&point, p->f, setup);
	}
	if (!status)
		kzg_write_point(result, &point);
	free(p);
	return status;
}

static kzg_status zeroed_on_failure(uint8_t *output, size_t size, kzg_status status)
{
	if (status)
		memset(output, 0, size);
	return status;
}

kzg_status kzg_blob_to_commitment(uint8_t commitment[KZG_POINT_BYTES], const uint8_t blob[KZG_BLOB_BYTES],
	const kzg_setup *setup)
{
	return zeroed_on_failure(commitment, KZG_POINT_BYTES, commit_to_blob(commitment, NULL, blob, NULL, setup));
}

kzg_status kzg_compute_proof(uint8_t proof[KZG_POINT_BYTES], uint8_t y[KZG_SCALAR_BYTES],
	const uint8_t blob[KZG_BLOB_BYTES], const uint8_t z[KZG_SCALAR_BYTES], const kzg_setup *setup)
{
	claim c = {{{0}}, {{0}}};
	const kzg_status status = kzg_read_scalar(&c.z, z) ? commit_to_blob(proof, &c.y, blob, &c.z, setup) : KZG_BAD_SCALAR;
	kzg_write_scalar(y, &c.y);
	zeroed_on_failure(y, KZG_SCALAR_BYTES, status);
	return zeroed_on_failure(proof, KZG_POINT_BYTES, status);
}

kzg_status kzg_compute_blob_proof(uint8_t proof[KZG_POINT_BYTES], const uint8_t blob[KZG_BLOB_BYTES],
	const uint8_t commitment[KZG_POINT_BYTES], const kzg_setup *setup)
{
	g1_point point;
	if (!kzg_read_points(&point, commitment, 1))
		return zeroed_on_failure(proof, KZG_POINT_BYTES, KZG_BAD_POINT);
	claim c = {blob_challenge(blob, commitment, setup), {{0}}};
	return zeroed_on_failure(proof, KZG_POINT_BYTES, commit_to_blob(proof, &c.y, blob, &c.z, setup));
}

/* A proof P of a claim about C holds if C + z P - y G is the secret times P. This tests a sum of n such equations,
 * weighted by the powers of a challenge. points has the proofs and the commitments, and room for G. */
static bool claims_hold(g1_point *points, scalar *weights, const claim *claims, size_t n, const scalar *challenge,
	void *work, const kzg_setup *setup)
{
	const scalar one = {{1}};
	scalar *powers = weights + n, *of_generator = weights + 2 * n;
	kzg_powers(powers, &one, challenge, n);
	points[2 * n] = setup->generator;
	memset(of_generator, 0, sizeof *of_generator);
	for (size_t i = 0; i < n; i++) {
		scalar power = kzg_to_montgomery(&powers[i]), y;
		BLS(fr_mul_mont)(weights[i].w, power.w, claims[i].z.w);
		BLS(fr_mul_mont)(y.w, power.w, claims[i].y.w);
		BLS(fr_sub)(of_generator->w, of_generator->w, y.w);
	}
	g1_point sides[2] = {{{0}}, points[0]};
	BLS(g1_msm_mont_vartime)(sides[0].w, (const uint64_t *)points, (const uint64_t *)weights, 2 * n + 1, work);
	if (n > 1)
		BLS(g1_msm_mont_vartime)(sides[1].w, (const uint64_t *)points, (const uint64_t *)powers, n, work);
	return kzg_pairings_agree(sides, setup->one_and_secret);
}

static kzg_status verify_claims(bool *valid, const uint8_t *commitments, const claim *claims, const uint8_t *proofs,
	size_t n, const kzg_setup *setup)
{
	const size_t terms = 2 * n + 1, work_size = BLS(g1_msm_work_size)(terms);
	g1_point *points = calloc(terms, sizeof *points);
	scalar *weights = calloc(terms, sizeof *weights);
	void *work = work_size ? malloc(work_size) : NULL;
	kzg_status status = KZG_OK;
	if (!points || !weights || !work) {
		status = KZG_NO_MEMORY;
	} else if (!kzg_read_points(points, proofs, n) || !kzg_read_points(points + n, commitments, n)) {
		status = KZG_BAD_POINT;
	} else {
		const scalar challenge = batch_challenge(commitments, claims, proofs, n, setup);
		*valid = claims_hold(points, weights, claims, n, &challenge, work, setup);
	}
	free(points);
	free(weights);
	free(work);
	return status;
}

kzg_status kzg_verify_proof(bool *valid, const uint8_t commitment[KZG_POINT_BYTES], const uint8_t z[KZG_SCALAR_BYTES],
	const uint8_t y[KZG_SCALAR_BYTES], const uint8_t proof[KZG_POINT_BYTES], const kzg_setup *setup)
{
	claim c;
	*valid = false;
	if (!kzg_read_scalar(&c.z, z) || !kzg_read_scalar(&c.y, y))
		return KZG_BAD_SCALAR;
	return verify_claims(valid, commitment, &c, proof, 1, setup);
}

kzg_status kzg_verify_blob_proof(bool *valid, const uint8_t blob[KZG_BLOB_BYTES],
	const uint8_t commitment[KZG_POINT_BYTES], const uint8_t proof[KZG_POINT_BYTES], const kzg_setup *setup)
{
	return kzg_verify_blob_proof_batch(valid, blob, commitment, proof, 1, setup);
}

kzg_status kzg_verify_blob_proof_batch(bool *valid, const uint8_t *blobs, const uint8_t *commitments,
	const uint8_t *proofs, size_t n, const kzg_setup *setup)
{
	*valid = n == 0;
	if (n == 0)
		return KZG_OK;
	claim *claims = calloc(n, sizeof *claims);
	scalar *f = malloc(N * sizeof *f);
	kzg_status status = claims && f ? KZG_OK : KZG_NO_MEMORY;
	for (size_t i = 0; i < n && !status; i++, blobs += KZG_BLOB_BYTES) {
		claims[i].z = blob_challenge(blobs, commitments + i * KZG_POINT_BYTES, setup);
		if (kzg_read_blob(f, blobs, &setup->domain))
			claims[i].y = kzg_evaluate(f, &claims[i].z, f, &setup->domain);
		else
			status = KZG_BAD_SCALAR;
	}
	if (!status)
		status = verify_claims(valid, commitments, claims, proofs, n, setup);
	free(claims);
	free(f);
	return status;
}
