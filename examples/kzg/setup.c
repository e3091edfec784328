/* Reads a trusted setup, and refuses a damaged one.
 *
 * The file has a line for each of: 4096 and 65; the Lagrange basis at the secret s, in G1; 65 powers of s in G2;
 * and 4096 powers of s in G1. Points are compressed, in hexadecimal. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "sha256.h"

enum { G2_POWERS = 65, LINE_BYTES = 256 };

static const char G1_GENERATOR[] =
	"97f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb";
static const char G2_GENERATOR[] =
	"93e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e"
	"024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8";

typedef struct {
	const char *path;
	FILE *file;
	unsigned long line;
	char *error;
	size_t error_size;
	sha256 hash; /* of all the points */
	void *ntt_work, *msm_work;

	uint8_t compressed[N * KZG_POINT_BYTES];
	unsigned long lines[N];
	uint8_t lagrange[N * G1_BYTES], g1_powers[N * G1_BYTES], g2_powers[G2_POWERS * G2_BYTES];
	g1_point points[N];
	scalar weights[N];
	uint8_t weight_bytes[G2_POWERS * KZG_SCALAR_BYTES];
} loader;

/* Returns false. A line of 0 blames the whole file. */
static bool refuse(const loader *l, unsigned long line, const char *cause)
{
	if (line)
		snprintf(l->error, l->error_size, "%s: line %lu: %s", l->path, line, cause);
	else
		snprintf(l->error, l->error_size, "%s: %s", l->path, cause);
	return false;
}

/* The next line that is not blank, without its spaces, or "" at the end. Only the start of a long one is read. */
static bool read_line(loader *l, char text[LINE_BYTES])
{
	size_t length = 0;
	for (int c = '\n'; !length && c != EOF;) {
		l->line++;
		while (length < LINE_BYTES - 1 && (c = getc(l->file)) != EOF && c != '\n')
			if (!isspace(c))
				text[length++] = c ? (char)c : '?';
	}
	text[length] = 0;
	return !ferror(l->file) || refuse(l, 0, strerror(errno));
}

static bool expect_line(loader *l, const char *wanted, const char *otherwise)
{
	char text[LINE_BYTES];
	return read_line(l, text) && (!strcmp(text, wanted) || refuse(l, l->line, otherwise));
}

static bool from_hex(uint8_t *r, const char *text, size_t size)
{
	if (strlen(text) != 2 * size || strspn(text, "0123456789abcdefABCDEF") != 2 * size)
		return false;
	for (size_t i = 0; i < size; i++)
		r[i] = (uint8_t)strtoul((const char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
	return true;
}

/* n points of `size` bytes each, decompressed. If a generator is given, it must be the first. */
static bool read_section(loader *l, uint8_t *points, size_t n, size_t size, const char *generator)
{
	const bool in_g1 = size == G1_BYTES;
	const size_t each = size / 2;
	for (size_t i = 0; i < n; i++) {
		char text[LINE_BYTES];
		if (!read_line(l, text))
			return false;
		if (!*text)
			return refuse(l, 0, "it ends too soon: a setup has 4096 points of G1, 65 of G2, and 4096 more of G1");
		if (!from_hex(l->compressed + i * each, text, each))
			return refuse(l, l->line, in_g1 ? "expected 96 hexadecimal digits" : "expected 192 hexadecimal digits");
		l->lines[i] = l->line;
	}
	kzg_sha256_add(&l->hash, l->compressed, n * each);

	/* An invalid point comes out as zeros, as does infinity. */
	(in_g1 ? BLS(g1_decompress_batch) : BLS(g2_decompress_batch))(points, l->compressed, n);
	const uint8_t zeros[G2_BYTES] = {0};
	for (size_t i = 0; i < n; i++)
		if (!memcmp(points + i * size, zeros, size))
			return refuse(l, l->lines[i], in_g1 ? "this is not a finite point of G1" : "this is not a finite point of G2");

	uint8_t first[G2_BYTES / 2];
	if (generator && from_hex(first, generator, each) && memcmp(first, l->compressed, each))
		return refuse(l, l->lines[0], "expected the group's generator");
	return true;
}

static bool read_file(loader *l)
{
	return expect_line(l, "4096", "expected 4096, the count of points in G1")
		&& expect_line(l, "65", "expected 65, the count of points in G2")
		&& read_section(l, l->lagrange, N, G1_BYTES, NULL)
		&& read_section(l, l->g2_powers, G2_POWERS, G2_BYTES, G2_GENERATOR)
		&& read_section(l, l->g1_powers, N, G1_BYTES, G1_GENERATOR)
		&& expect_line(l, "", "expected the end of the file");
}

static g1_point weighted_sum(const loader *l, size_t first, size_t n)
{
	g1_point sum;
	BLS(g1_msm_mont_vartime)(sum.w, (const uint64_t *)(l->points + first), (const uint64_t *)l->weights, n, l->msm_work);
	return sum;
}

/* Valid points may still be out of order, or from another setup. Each test here is of a sum of equations, with
 * weights that come from the points' hash, so no wrong point can be chosen to cancel. */
static bool check_powers(loader *l, const kzg_setup *setup)
{
	const scalar one = {{1}};
	uint8_t digest[32];
	kzg_sha256_end(&l->hash, digest);
	const scalar challenge = kzg_scalar_of_digest(digest);
	kzg_powers(l->weights, &one, &challenge, N);
	kzg_words_of_points((uint64_t *)l->points, l->g1_powers, sizeof l->g1_powers);

	const g1_point shifted[2] = {weighted_sum(l, 1, N - 1), weighted_sum(l, 0, N - 1)};
	if (!kzg_pairings_agree(shifted, setup->one_and_secret))
		return refuse(l, 0, "its last 4096 points are not the powers of the secret in G2");

	const g1_point in_g1[2] = {weighted_sum(l, 0, G2_POWERS), setup->generator};
	g2_point in_g2[2] = {setup->one_and_secret[0]};
	uint8_t sum[G2_BYTES];
	for (size_t i = 0; i < G2_POWERS; i++)
		kzg_write_scalar(l->weight_bytes + i * KZG_SCALAR_BYTES, &l->weights[i]);
	BLS(g2_msm_vartime)(sum, l->g2_powers, l->weight_bytes, G2_POWERS, l->msm_work);
	kzg_words_of_points(in_g2[1].w, sum, sizeof sum);
	if (!kzg_pairings_agree(in_g1, in_g2))
		return refuse(l, 0, "its points of G2 are not the powers of one secret");

	/* One polynomial, by its coefficients and by its values. */
	const g1_point wanted = weighted_sum(l, 0, N);
	g1_point found;
	BLS(fr_ntt)((uint64_t *)l->weights, l->ntt_work);
	if (kzg_commit(&found, l->weights, setup))
		return refuse(l, 0, "there is not enough memory");
	return !memcmp(&found, &wanted, sizeof found) || refuse(l, 0, "its first 4096 points are not the Lagrange basis at the secret");
}

static bool load(loader *l, kzg_setup *setup)
{
	setup->has_sha_instructions = kzg_has_sha_instructions();
	l->hash = kzg_sha256_begin(setup->has_sha_instructions);
	l->file = fopen(l->path, "rb");
	if (!l->file)
		return refuse(l, 0, strerror(errno));
	const bool whole = read_file(l);
	fclose(l->file);
	if (!whole)
		return false;

	const size_t for_g1 = BLS(g1_msm_work_size)(N), for_g2 = BLS(g2_msm_work_size)(G2_POWERS);
	l->msm_work = malloc(for_g1 > for_g2 ? for_g1 : for_g2);
	l->ntt_work = malloc(BLS(fr_ntt_work_size)(LOG_N));
	setup->table = malloc(BLS(g1_msm_table_size)(N));
	if (!l->msm_work || !l->ntt_work || !setup->table)
		return refuse(l, 0, "there is not enough memory");

	BLS(fr_ntt_init)(l->ntt_work, LOG_N);
	kzg_make_domain(&setup->domain, l->ntt_work);
	kzg_words_of_points(setup->generator.w, l->g1_powers, G1_BYTES);
	kzg_words_of_points((uint64_t *)setup->one_and_secret, l->g2_powers, 2 * G2_BYTES);
	kzg_words_of_points((uint64_t *)l->points, l->lagrange, sizeof l->lagrange);
	BLS(g1_msm_table_init_vartime)(setup->table, (const uint64_t *)l->points, N, l->msm_work);
	return check_powers(l, setup);
}

kzg_setup *kzg_load_setup(const char *path, char *error, size_t error_size)
{
	loader *l = calloc(1, sizeof *l);
	kzg_setup *setup = calloc(1, sizeof *setup);
	bool loaded = false;
	if (l && setup) {
		l->path = path;
		l->error = error;
		l->error_size = error_size;
		loaded = load(l, setup);
		free(l->ntt_work);
		free(l->msm_work);
	} else {
		snprintf(error, error_size, "%s: there is not enough memory", path);
	}
	free(l);
	if (loaded)
		return setup;
	kzg_free_setup(setup);
	return NULL;
}

void kzg_free_setup(kzg_setup *setup)
{
	if (setup)
		free(setup->table);
	free(setup);
}
