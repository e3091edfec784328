/* Uses a folder's transforms as a caller would, and prints what test_transforms.py judges. F(name) is a symbol. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include HEADER

#define REQUIRE(condition) if (!(condition)) return fprintf(stderr, "failed: %s\n", #condition), 1

/* Arguments: log_n. Reads g and then the array. Writes its transform, that on g's coset, and its inverses. */
int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    const size_t log_n = (size_t)atoi(argv[1]), n = (size_t)1 << log_n, size = 8 * WORDS * n;
    const size_t room = F(ntt_work_size)(log_n);
    uint64_t g[WORDS], *given = malloc(size), *a = malloc(size), *b = malloc(size);
    void *work = malloc(room), *copy = malloc(room);
    REQUIRE(fread(g, sizeof g, 1, stdin) && fread(given, size, 1, stdin));
    REQUIRE(F(ntt_init)(work, log_n));

    F(ntt)(memcpy(a, given, size), work);
    fwrite(a, size, 1, stdout);

    /* A copy of the work space will do, and on another target too. */
    memcpy(copy, work, room);
    F(ntt_bitrev_c)(memcpy(b, given, size), copy);
    for (size_t k = 0; k < n; k++) {
        size_t reversed = 0;
        for (size_t bit = 0; bit < log_n; bit++)
            reversed = 2 * reversed + (k >> bit & 1);
        REQUIRE(!memcmp(a + WORDS * k, b + WORDS * reversed, 8 * WORDS));
    }
    F(intt_bitrev)(b, copy);
    F(intt)(a, work);
    REQUIRE(!memcmp(a, given, size) && !memcmp(b, given, size));
    F(ntt_bitrev)(b, work);
    F(intt_bitrev)(b, memcpy(copy, work, room));
    REQUIRE(!memcmp(b, given, size));

    F(coset_shift)(a, a, g, n);
    F(ntt)(a, work);
    fwrite(a, size, 1, stdout);
    F(batch_inv)(b, b, n);
    fwrite(b, size, 1, stdout);
    free(given), free(a), free(b), free(work), free(copy);
    return 0;
}
