/* Verifies an Ed25519 signature (RFC 8032) on standard input. OpenSSL hashes and reduces the scalars;
 * lanegen's code does all the work on the curve.
 *
 *   lanegen gen curve25519 --only ed_double_mul_vartime --out .
 *   cc -O2 verify.c curve25519/curve25519.c curve25519/curve25519_*.S -lcrypto -o verify
 *   ./verify PUBLIC_KEY_HEX SIGNATURE_HEX < message
 *
 * It exits with 0 for a valid signature, 1 for any other, and 2 if it could not tell.
 */
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "curve25519/curve25519.h"

static const char ORDER[] = "1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed";

static void require(int holds, const char *otherwise)
{
	if (!holds) {
		fprintf(stderr, "verify: %s\n", otherwise);
		exit(2);
	}
}

static int from_hex(uint8_t *bytes, size_t size, const char *text)
{
	size_t length;

	return OPENSSL_hexstr2buf_ex(bytes, size, &length, text, '\0') && length == size;
}

/* SHA-512 of R, the key and the message. */
static void challenge(uint8_t digest[64], const uint8_t r[32], const uint8_t key[32], FILE *message)
{
	EVP_MD_CTX *hash = EVP_MD_CTX_new();
	uint8_t block[4096];
	size_t length;
	int ok = hash && EVP_DigestInit(hash, EVP_sha512()) && EVP_DigestUpdate(hash, r, 32) &&
		 EVP_DigestUpdate(hash, key, 32);

	while (ok && (length = fread(block, 1, sizeof block, message)))
		ok = EVP_DigestUpdate(hash, block, length);
	require(ok && !ferror(message) && EVP_DigestFinal(hash, digest, NULL), "cannot hash the message");
	EVP_MD_CTX_free(hash);
}

/* Whether S is below the order L, and R = [S]B - [h]A. */
static int is_valid(const uint8_t key[32], const uint8_t signature[64], const uint8_t digest[64])
{
	BN_CTX *scratch = BN_CTX_new();
	BIGNUM *order = NULL, *h = BN_lebin2bn(digest, 64, NULL), *s = BN_lebin2bn(signature + 32, 32, NULL);
	uint8_t minus_h[32], r[32];
	int reduced;

	require(scratch && h && s && BN_hex2bn(&order, ORDER), "out of memory");
	reduced = BN_cmp(s, order) < 0;
	/* The whole curve has 8L points, so 8L - h negates [h]A even for a key outside the subgroup. */
	require(BN_nnmod(h, h, order, scratch) && BN_lshift(order, order, 3) && BN_sub(h, order, h) &&
			BN_bn2lebinpad(h, minus_h, 32) == 32,
		"out of memory");
	BN_free(order);
	BN_free(h);
	BN_free(s);
	BN_CTX_free(scratch);

	return reduced && lg_curve25519_ed_double_mul_vartime(r, minus_h, key, signature + 32) &&
	       memcmp(r, signature, 32) == 0;
}

int main(int argc, char **argv)
{
	uint8_t key[32], signature[64], digest[64];
	int valid;

	require(argc == 3 && from_hex(key, sizeof key, argv[1]) && from_hex(signature, sizeof signature, argv[2]),
		"give a public key of 64 hex digits and a signature of 128, and the message on standard input");
	challenge(digest, signature, key, stdin);
	valid = is_valid(key, signature, digest);
	puts(valid ? "valid" : "refused");
	return !valid;
}
