/* CSIDH-512's group action, on the generated kernels. Its time depends on the key.
 *
 * It uses the target `rv64` on RISC-V, and `c` elsewhere. -DCSIDH512_TARGET=rv64_ise57 names another.
 */
#include <stdint.h>
#include <string.h>

#include "action.h"

/* A vendored copy is found through -I. */
#if __has_include("csidh512.h")
#include "csidh512.h"
#else
#include "../../out/csidh512/csidh512.h"
#endif

#ifndef CSIDH512_TARGET
#if defined(__riscv) && __riscv_xlen == 64
#define CSIDH512_TARGET rv64
#else
#define CSIDH512_TARGET c
#endif
#endif

#define PASTE(name, target, end) lg_csidh512_##name##_##target##end
#define NAMED(name, target, end) PASTE(name, target, end)
#define FUNCTION(name) NAMED(name, CSIDH512_TARGET, )
#define KERNEL(name) NAMED(name##_1x1, CSIDH512_TARGET, )

typedef NAMED(fp_1x1, CSIDH512_TARGET, _t) fp;
typedef struct { fp x, z; } point;
/* (A + 2 : A - 2) */
typedef struct { fp a, d; } curve;

enum { DEGREES = 74, BYTES = 64, WORDS = 8 };

/* p + 1 is 4 times their product. */
static const unsigned degrees[DEGREES] = {
    3,   5,   7,   11,  13,  17,  19,  23,  29,  31,  37,  41,  43,  47,  53,  59,  61,  67,  71,
    73,  79,  83,  89,  97,  101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167,
    173, 179, 181, 191, 193, 197, 199, 211, 223, 227, 229, 233, 239, 241, 251, 257, 263, 269, 271,
    277, 281, 283, 293, 307, 311, 313, 317, 331, 337, 347, 349, 353, 359, 367, 373, 587,
};

static void set_small(fp *r, uint64_t value) {
    const uint64_t words[WORDS] = {value};
    KERNEL(fp_pack)(r, words);
}

static int is_zero(const fp *a) {
    uint64_t words[WORDS], bits = 0;
    KERNEL(fp_unpack)(words, a);
    for (int i = 0; i < WORDS; i++) bits |= words[i];
    return !bits;
}

static void to_bytes(uint8_t bytes[BYTES], const fp *a) {
    uint64_t words[WORDS];
    KERNEL(fp_unpack)(words, a);
    for (int i = 0; i < BYTES; i++) bytes[BYTES - 1 - i] = (uint8_t)(words[i / 8] >> i % 8 * 8);
}

/* Returns 0 unless the number is below p. */
static int from_bytes(fp *r, const uint8_t bytes[BYTES]) {
    uint8_t most[BYTES];
    uint64_t words[WORDS] = {0};
    fp one;
    set_small(&one, 1);
    set_small(r, 0);
    KERNEL(fp_sub)(r, r, &one);
    to_bytes(most, r);
    if (memcmp(bytes, most, BYTES) > 0) return 0;
    for (int i = 0; i < BYTES; i++) words[i / 8] |= (uint64_t)bytes[BYTES - 1 - i] << i % 8 * 8;
    KERNEL(fp_pack)(r, words);
    return 1;
}

static int top_bit(unsigned n) {
    int bit = 0;
    while (n >>= 1) bit++;
    return bit;
}

static void power(fp *r, const fp *a, unsigned exponent) {
    *r = *a;
    for (int bit = top_bit(exponent); bit--;) {
        KERNEL(fp_sqr)(r, r);
        if (exponent >> bit & 1) KERNEL(fp_mul)(r, r, a);
    }
}

static void twice(point *r, const point *p, const curve *e) {
    KERNEL(x_double)(&r->x, &r->z, &p->x, &p->z, &e->a, &e->d);
}

static void add(point *r, const point *p, const point *q, const point *difference) {
    KERNEL(x_add)(&r->x, &r->z, &p->x, &p->z, &q->x, &q->z, &difference->x, &difference->z);
}

/* Montgomery's ladder, for an odd n of at least 3. */
static void multiply(point *p, unsigned n, const curve *e) {
    point r[2] = {*p, *p};
    twice(&r[1], p, e);
    for (int bit = top_bit(n); --bit;) {
        unsigned set = n >> bit & 1;
        add(&r[!set], &r[0], &r[1], p);
        twice(&r[set], &r[set], e);
    }
    add(p, &r[0], &r[1], p);
}

/* A point of the curve or of its twist, without the part of order 4. */
static void odd_point(point *p, uint64_t x, const curve *e) {
    set_small(&p->x, x);
    set_small(&p->z, 1);
    twice(p, p, e);
    twice(p, p, e);
}

/* 1 if x is on the curve, -1 if it is on the twist, and 0 if it is on both. */
static int side_of(uint64_t x, const curve *e) {
    uint8_t symbol[BYTES];
    fp t;
    set_small(&t, x);
    KERNEL(curve_side)(&t, &t, &e->a, &e->d);
    to_bytes(symbol, &t);
    FUNCTION(legendre)(symbol, symbol);
    return symbol[0] ? -1 : symbol[BYTES - 1];
}

/* Moves the curve, and `carried` unless it is null, through the isogeny with this kernel. */
static void isogeny(curve *e, point *carried, const point *kernel, unsigned degree) {
    point multiples[2] = {*kernel, *kernel};
    fp y, w, n, m, a, d;
    set_small(&y, 1);
    w = n = m = y;
    for (unsigned i = 0; i < degree / 2; i++) {
        point *k = &multiples[i % 2];
        if (i == 1) twice(k, kernel, e);
        if (i > 1) add(k, &multiples[!(i % 2)], kernel, k);
        KERNEL(isogeny_curve_step)(&y, &w, &y, &w, &k->x, &k->z);
        if (carried) KERNEL(isogeny_point_step)(&n, &m, &n, &m, &carried->x, &carried->z, &k->x, &k->z);
    }
    if (carried) KERNEL(isogeny_point)(&carried->x, &carried->z, &carried->x, &carried->z, &n, &m);
    power(&a, &e->a, degree);
    power(&d, &e->d, degree);
    KERNEL(isogeny_curve)(&e->a, &e->d, &a, &d, &y, &w);
}

enum verdict { UNKNOWN, SUPERSINGULAR, ORDINARY };

/* Finds which of degrees[low..high) divide the order of p, which has none of the others. An order that
 * divides p + 1 and exceeds 4 sqrt(p) < 2^258 leaves Hasse's interval no other size for the group. */
static enum verdict find_order(const point *p, int low, int high, const curve *e, int *bits) {
    point q = *p;
    if (is_zero(&p->z)) return UNKNOWN;
    /* The ladder would take this point of order 2 to infinity. */
    if (is_zero(&p->x)) return ORDINARY;
    if (high - low == 1) {
        multiply(&q, degrees[low], e);
        if (!is_zero(&q.z)) return ORDINARY;
        *bits += top_bit(degrees[low]);
        return *bits >= 258 ? SUPERSINGULAR : UNKNOWN;
    }
    int middle = (low + high) / 2;
    for (int i = low; i < middle; i++) multiply(&q, degrees[i], e);
    enum verdict verdict = find_order(&q, middle, high, e, bits);
    if (verdict != UNKNOWN) return verdict;
    q = *p;
    for (int i = middle; i < high; i++) multiply(&q, degrees[i], e);
    return find_order(&q, low, middle, e, bits);
}

static int is_supersingular(const curve *e) {
    enum verdict verdict = is_zero(&e->a) || is_zero(&e->d) ? ORDINARY : UNKNOWN;
    for (uint64_t x = 2; verdict == UNKNOWN; x++) {
        point p;
        int bits = 0;
        odd_point(&p, x, e);
        verdict = find_order(&p, 0, DEGREES, e, &bits);
    }
    return verdict == SUPERSINGULAR;
}

/* Takes a step of each degree whose exponent has this sign, if the point at x has that torsion. */
static void walk(curve *e, int exponents[DEGREES], int sign, uint64_t x) {
    int wanted[DEGREES], count = 0;
    point p;
    for (int i = 0; i < DEGREES; i++)
        if (exponents[i] * sign > 0) wanted[count++] = i;
    if (!count) return;
    odd_point(&p, x, e);
    for (int i = 0; i < DEGREES; i++)
        if (exponents[i] * sign <= 0) multiply(&p, degrees[i], e);
    /* The largest degree goes first, which leaves the shortest ladders for the others. */
    while (count--) {
        point kernel = p;
        for (int i = 0; i < count; i++) multiply(&kernel, degrees[wanted[i]], e);
        if (is_zero(&kernel.z)) continue;
        isogeny(e, count ? &p : NULL, &kernel, degrees[wanted[count]]);
        exponents[wanted[count]] -= sign;
    }
}

static int steps_left(const int exponents[DEGREES]) {
    for (int i = 0; i < DEGREES; i++)
        if (exponents[i]) return 1;
    return 0;
}

int csidh512_action_vartime(uint8_t out[64], const uint8_t a[64], const int8_t e[74]) {
    int exponents[DEGREES];
    curve current;
    fp sum, difference, two;
    for (int i = 0; i < DEGREES; i++) exponents[i] = e[i];
    int canonical = from_bytes(&sum, a);
    set_small(&two, 2);
    KERNEL(fp_add)(&current.a, &sum, &two);
    KERNEL(fp_sub)(&current.d, &sum, &two);
    if (!canonical || !is_supersingular(&current)) {
        memset(out, 0, BYTES);
        return 0;
    }
    /* The result does not depend on the points, so they need not be random. */
    for (uint64_t x = 2; steps_left(exponents); x++) walk(&current, exponents, side_of(x, &current), x);
    KERNEL(fp_add)(&sum, &current.a, &current.d);
    KERNEL(fp_add)(&sum, &sum, &sum);
    KERNEL(fp_sub)(&difference, &current.a, &current.d);
    KERNEL(fp_inv)(&difference, &difference);
    KERNEL(fp_mul)(&sum, &sum, &difference);
    to_bytes(out, &sum);
    return 1;
}
