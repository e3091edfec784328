/* Answers sums from standard input, on a small stack, with every buffer as short as the header allows.
 *
 * A request is n, then the points and scalars as words, then the same as bytes. G(name) is a function of the group,
 * and ON(name) that of the target under test.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include HEADER

#ifdef THREADED
int threaded_msm(uint64_t *r, const uint64_t *points, const uint64_t *scalars, size_t n);
#endif

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static void *take(size_t bytes)
{
    void *data = malloc(bytes);
    REQUIRE(fread(data, 1, bytes, stdin) == bytes);
    return data;
}

static void *dirty(size_t bytes) { return memset(malloc(bytes), 0xa5, bytes); }

static void give(void *data, size_t bytes)
{
    REQUIRE(fwrite(data, 1, bytes, stdout) == bytes);
    memset(data, 0xa5, bytes);
}

static void answer(size_t n)
{
    const size_t point = 8 * POINT_WORDS;
    uint64_t *points = take(n * point), *scalars = take(n * 8 * ((SCALAR_BYTES + 7) / 8));
    uint8_t *point_bytes = take(n * POINT_BYTES), *scalar_bytes = take(n * SCALAR_BYTES);
    uint64_t *r = dirty(point), *table = dirty(G(msm_table_size)(n));
    uint8_t *encoded = dirty(POINT_BYTES);
    void *work = dirty(G(msm_work_size)(n)), *sum_work = dirty(G(msm_work_size)(n < 32 ? n : 32));

    putchar(ON(msm_vartime)(encoded, point_bytes, scalar_bytes, n, work));
    give(encoded, POINT_BYTES);
    ON(msm_sum_vartime)(r, points, n, sum_work);
    give(r, point);
#ifdef THREADED
    REQUIRE(threaded_msm(r, points, scalars, n));
#else
    ON(msm_mont_vartime)(r, points, scalars, n, work);
#endif
    give(r, point);
    ON(msm_table_init_vartime)(table, points, n, work);
    memset(work, 0xa5, G(msm_work_size)(n));
    REQUIRE(ON(msm_table_vartime)(r, table, scalars, n, work));
    give(r, point);
    REQUIRE(!ON(msm_table_vartime)(r, table, scalars, n + 1, work) && !r[0]);
    /* A table is of use only to the target that made it. */
    if (n < 3) {
        const int other = strcmp(TARGET, "c") != 0;
        REQUIRE(G(msm_table_vartime_c)(r, table, scalars, n, work) == !other);
    }

    void *const all[] = {points, scalars, point_bytes, scalar_bytes, r, table, encoded, work, sum_work};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) free(all[i]);
}

static void check_sizes(void)
{
    size_t last = 0, n = 0;
    for (; G(msm_work_size)(n); n += 1 + n / 64) {
        const size_t size = G(msm_work_size)(n);
        REQUIRE(size >= last && size / (8 * POINT_WORDS) >= n);
        REQUIRE(n < 1024 || size / n <= G(msm_work_size)(1024) / 1024);
        REQUIRE(G(msm_table_size)(n) / (8 * POINT_WORDS) >= n);
        last = size;
    }
    REQUIRE(n > SIZE_MAX >> 20);
    for (size_t refused = n; refused < SIZE_MAX; refused = refused > SIZE_MAX / 2 ? SIZE_MAX : 2 * refused) {
        uint8_t r[POINT_BYTES] = {1}, nothing[1] = {0};
        REQUIRE(!G(msm_work_size)(refused) && !G(msm_table_size)(refused));
        REQUIRE(!ON(msm_vartime)(r, nothing, nothing, refused, nothing) && !r[0]);
    }
    REQUIRE(!G(msm_work_size)(SIZE_MAX) && !G(msm_table_size)(SIZE_MAX));
}

static void *run(void *unused)
{
    check_sizes();
    for (uint64_t n; fread(&n, sizeof n, 1, stdin);) answer(n);
    return unused;
}

int main(void)
{
    pthread_attr_t small;
    pthread_t thread;
    REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 128 * 1024));
    REQUIRE(!pthread_create(&thread, &small, run, NULL) && !pthread_join(thread, NULL));
    return 0;
}
