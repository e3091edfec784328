/* Compares sums with gnark-crypto's, and with blst's where it has the curve, at each size in the arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <blst.h>
#include <gnark_msm.h>

#include HEADER

enum { POINT = 8 * POINT_WORDS };

static uint64_t random_word(void)
{
    static uint64_t x = 88172645463325252;
    return x ^= x << 13, x ^= x >> 7, x ^= x << 17;
}

static void agree(const char *peer, const void *ours, const void *theirs, size_t n)
{
    if (!memcmp(ours, theirs, POINT)) return;
    fprintf(stderr, "%s differs at n = %zu\n", peer, n);
    exit(1);
}

/* It spoils the scalars. */
static void compare(uint64_t *points, uint64_t *scalars, size_t n)
{
    uint64_t ours[POINT_WORDS], theirs[POINT_WORDS];
    void *work = malloc(G(msm_work_size)(n));
    G(msm_mont_vartime)(ours, points, scalars, n, work);
#ifdef BLST
    BLST() sum;
    const BLST(_affine) *ps[] = {(void *)points, NULL};
    const byte *ks[] = {(void *)scalars, NULL};
    work = realloc(work, 1 + BLST(s_mult_pippenger_scratch_sizeof)(n));
    BLST(s_mult_pippenger)(&sum, ps, n, ks, 256, work);
    BLST(_to_affine)((void *)theirs, &sum);
    agree("blst", ours, theirs, n);
#endif
    gnark_msm_scalars(GROUP, scalars, n);
    gnark_msm(GROUP, theirs, points, scalars, n);
    agree("gnark-crypto", ours, theirs, n);
    free(work);
}

int main(int argc, char **argv)
{
    const size_t most = strtoul(argv[argc - 1], NULL, 0);
    uint64_t *distinct = malloc(most * POINT), *points = malloc(most * POINT), *scalars = malloc(most * 32);
    gnark_msm_points(GROUP, distinct, most);
    for (int a = 1; a < argc; a++) {
        const size_t n = strtoul(argv[a], NULL, 0);
        for (size_t i = 0; i < 4 * n; i++) scalars[i] = random_word();
        compare(distinct, scalars, n);
        /* Three points, each often with one scalar. Signed digits bring in their negatives. */
        for (size_t i = 0; i < n; i++) {
            memcpy(points + i * POINT_WORDS, distinct + random_word() % 3 * POINT_WORDS, POINT);
            for (size_t k = 4 * i, again = i && random_word() % 2; k < 4 * i + 4; k++)
                scalars[k] = again ? scalars[k - 4] : random_word();
        }
        compare(points, scalars, n);
        printf("%zu\n", n);
    }
    return 0;
}
