/* Compares a folder's transforms with gnark-crypto's. Arguments: each log_n, which it prints if they agree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gnark_ntt.h>

#include HEADER

/* Random, all equal, all the greatest, and the greatest between zeros. */
static void fill(uint64_t *a, size_t n, int kind)
{
    const uint64_t zero[WORDS] = {0}, one[WORDS] = {1};
    for (size_t j = 0; j < n; j++) {
        uint64_t *x = a + WORDS * j;
        for (int k = 0; k < WORDS; k++)
            x[k] = kind && j ? a[k] : (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
        if (kind > 1)
            F(sub)(x, zero, kind == 3 && j % 2 ? zero : one);
    }
    F(reduce_array)(a, a, n);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const size_t log_n = (size_t)atoi(argv[i]), n = (size_t)1 << log_n, size = 8 * WORDS * n;
        uint64_t *ours = malloc(size), *theirs = malloc(size);
        void *work = malloc(F(ntt_work_size)(log_n));
        F(ntt_init)(work, log_n);
        gnark_ntt_init(IS_BN254, n);
        for (int kind = 0; kind < (log_n > 16 ? 1 : 4); kind++)
            for (int inverse = 0; inverse < 2; inverse++) {
                fill(ours, n, kind);
                gnark_ntt(memcpy(theirs, ours, size), n, inverse);
                (inverse ? F(intt_bitrev) : F(ntt_bitrev))(ours, work);
                if (memcmp(ours, theirs, size))
                    return fprintf(stderr, "log_n %zu, kind %d, inverse %d\n", log_n, kind, inverse), 1;
            }
        printf("%zu\n", log_n);
        free(ours), free(theirs), free(work);
    }
    return 0;
}
