/* Drives the C of the signatures, for a sanitizer or another CPU to watch. Buffers are of their exact size.
 * It takes in the whole C file, since expand_message_xmd has no symbol. Each input line is a size, a message and a
 * tag, in hex after an x; each output line is their expansion, on the best target and then on target c. */
#include "bls12_381.c"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LG(name) lg_bls12_381_##name
#define EXPECT(claim) do { if (!(claim)) { printf("line %d\n", __LINE__); exit(1); } } while (0)

static void *exactly(size_t size) { return size ? malloc(size) : NULL; }

static uint8_t *read_hex(size_t *size)
{
    static char text[4096];
    EXPECT(scanf("%4095s", text) == 1);
    uint8_t *bytes = exactly(*size = strlen(text) / 2);
    for (size_t i = 0; i < *size; i++) sscanf(text + 1 + 2 * i, "%2hhx", bytes + i);
    return bytes;
}

static void expand(size_t size)
{
    size_t len, dst_len;
    uint8_t *msg = read_hex(&len), *dst = read_hex(&dst_len), *out = exactly(size);
    const context targets[] = {{best_target(), 0}, {TARGET_C, 0}};
    for (int k = 0; k < 2; k++) {
        g2_hash__expand_C(targets + k, out, size, msg, len, dst, dst_len);
        for (size_t i = 0; i < size; i++) printf("%02x", out[i]);
        putchar('\n');
    }
    free(msg), free(dst), free(out);
}

/* n signatures by one key, of one message. */
static void sign_and_verify(size_t n, size_t len, size_t dst_len)
{
    uint8_t sk[32] = {1, 2, 3}, one[96], pk[48], sum[96], point[192];
    uint8_t *msgs = exactly(n * len), *dst = exactly(dst_len), *sigs = exactly(96 * n), *pks = exactly(48 * n);
    uint64_t *keys = exactly(96 * n);
    size_t *lens = exactly(n * sizeof *lens);
    if (msgs) memset(msgs, 7, n * len);
    if (dst) memset(dst, 9, dst_len);
    EXPECT(LG(sig_public_key)(pk, sk) && LG(sig_sign)(one, sk, msgs, len, dst, dst_len));
    EXPECT(LG(g1_hash)(point, msgs, len, dst, dst_len) && LG(g2_hash)(point, msgs, len, dst, dst_len));
    for (size_t i = 0; i < n; i++) memcpy(sigs + 96 * i, one, 96), memcpy(pks + 48 * i, pk, 48), lens[i] = len;
    for (int damaged = 0; damaged <= (n > 0); damaged++) {
        const int valid = n && !damaged;
        if (damaged) pks[48 * n - 1] ^= 1;
        EXPECT(LG(sig_check_key_batch)(keys, pks, n) == !damaged);
        EXPECT(LG(sig_aggregate_vartime)(sum, sigs, n) == (n > 0));
        EXPECT(LG(sig_verify_same_vartime)(sum, pks, n, msgs, len, dst, dst_len) == valid);
        EXPECT(LG(sig_verify_same_checked_vartime)(sum, keys, n, msgs, len, dst, dst_len) == valid);
        EXPECT(LG(sig_verify_aggregate_vartime)(sum, pks, n, msgs, lens, dst, dst_len) == valid);
        EXPECT(LG(sig_verify_batch_vartime)(sigs, pks, n, msgs, lens, dst, dst_len) == valid);
        EXPECT(LG(sig_verify_batch_checked_vartime)(sigs, keys, n, msgs, lens, dst, dst_len) == valid);
    }
    free(msgs), free(dst), free(sigs), free(pks), free(keys), free(lens);
}

/* A change to any one input of a batch must change the seed of its weights. */
static void seed_depends_on_everything(void)
{
    const context on = {best_target(), 0};
    uint8_t input[2 * 96 + 2 * 48 + 5 + 3] = {0}, *keys = input + 192, *msgs = keys + 96, *dst = msgs + 5;
    const size_t lens[] = {2, 3, 2};
    sig__batch_C usual, other;
    sig__start_batch_C(&on, &usual, input, keys, 48, 2, msgs, lens, dst, 3);
    for (size_t i = 0; i <= sizeof input; i++) {
        if (i < sizeof input) input[i] = 1;
        sig__start_batch_C(&on, &other, input, keys, 48, 2, msgs, lens + (i == sizeof input), dst, 3);
        EXPECT(memcmp(usual.seed, other.seed, sizeof usual.seed));
        memset(input, 0, sizeof input);
    }
}

int main(int count, char **words)
{
    for (size_t size; scanf("%zu", &size) == 1;) expand(size);
    seed_depends_on_everything();
    for (int i = 1; i < count; i++) {
        const size_t n = (size_t)atoi(words[i]);
        sign_and_verify(n, n % 2 * 33, n % 2 * 300);
    }
    return 0;
}
