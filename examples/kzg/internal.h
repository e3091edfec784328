/* What the library's files share. */
#ifndef KZG_INTERNAL_H
#define KZG_INTERNAL_H

#include "bls12_381.h"
#include "kzg.h"

#define BLS(name) lg_bls12_381_##name

enum { N = KZG_BLOB_SCALARS, LOG_N = 12, G1_BYTES = 96, G2_BYTES = 192 };

/* A scalar is plain unless it is said to be in Montgomery form. A product of one of each is plain. */
typedef struct { uint64_t w[4]; } scalar;
/* Affine, in Montgomery form. */
typedef struct { uint64_t w[12]; } g1_point;
typedef struct { uint64_t w[24]; } g2_point;

/* A polynomial is its values at the N roots of unity, in natural order. */
typedef struct {
	scalar roots[N]; /* in Montgomery form */
	scalar halving[N]; /* from entry h on, the inverses of the first h roots of order 2 h, in Montgomery form */
	uint16_t reversed[N]; /* each index with its bits reversed */
} domain;

struct kzg_setup {
	domain domain;
	uint64_t *table; /* of the Lagrange basis at the secret, in G1 */
	g1_point generator;
	g2_point one_and_secret[2];
	bool has_sha_instructions;
};

/* polynomial.c */
bool kzg_read_scalar(scalar *x, const uint8_t bytes[KZG_SCALAR_BYTES]);
void kzg_write_scalar(uint8_t bytes[KZG_SCALAR_BYTES], const scalar *x);
scalar kzg_scalar_of_digest(const uint8_t digest[32]);
scalar kzg_to_montgomery(const scalar *x);
void kzg_powers(scalar *r, const scalar *first, const scalar *ratio, size_t n);
void kzg_make_domain(domain *d, void *ntt_work);
bool kzg_read_blob(scalar f[N], const uint8_t blob[KZG_BLOB_BYTES], const domain *d);
scalar kzg_evaluate(const scalar f[N], const scalar *z, scalar scratch[N], const domain *d);
scalar kzg_divide(scalar f[N], const scalar *z, scalar scratch[N], const domain *d);

/* points.c */
void kzg_words_of_points(uint64_t *r, const uint8_t *encoded, size_t bytes);
bool kzg_read_points(g1_point *r, const uint8_t *compressed, size_t n);
void kzg_write_point(uint8_t compressed[KZG_POINT_BYTES], const g1_point *p);
bool kzg_pairings_agree(const g1_point p[2], const g2_point q[2]);
kzg_status kzg_commit(g1_point *r, const scalar f[N], const kzg_setup *setup);

#endif
