/* Drives the C of a folder's verifier, for a sanitizer to watch. Buffers are of their exact size, or null if empty.
 * The arguments are a valid signature, its key, and its message or digest, in hex. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include HEADER

#define EXPECT(claim) do { if (!(claim)) { printf("line %d\n", __LINE__); exit(1); } } while (0)

static void *exactly(size_t size) { return size ? malloc(size) : NULL; }

static uint8_t *repeated(const char *hex, size_t n)
{
    const size_t size = strlen(hex) / 2;
    uint8_t *bytes = exactly(n * size);
    for (size_t i = 0; i < n * size; i++) {
        unsigned byte = 0;
        EXPECT(sscanf(hex + 2 * (i % size), "%2x", &byte) == 1);
        bytes[i] = (uint8_t)byte;
    }
    return bytes;
}

int main(int count, char **words)
{
    EXPECT(count == 4);
    for (size_t n = 0; n < 12; n++) {
        uint8_t *sigs = repeated(words[1], n), *keys = repeated(words[2], n), *msgs = repeated(words[3], n);
        uint8_t *ok = exactly(n);
        size_t *lens = exactly(n * sizeof *lens);
        for (size_t i = 0; i < n; i++) lens[i] = strlen(words[3]) / 2;
        for (int damaged = 0; damaged <= (n > 0); damaged++) {
            if (damaged) sigs[64 * n - 20] ^= 1;
            EXPECT(EACH == !damaged);
            for (size_t i = 0; i < n; i++) EXPECT(ok[i] == !(damaged && i == n - 1));
            EXPECT(!n || ONE == ok[0]);
        }
        free(sigs), free(keys), free(msgs), free(ok), free(lens);
    }
    return 0;
}
