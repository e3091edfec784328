/* Calls all six functions on a setup, and each again with every one of its allocations failing in turn.
 * The linker sends the library's allocations here. Arguments: a good setup, and then damaged ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kzg.h"

#define REQUIRE(condition) if (!(condition)) return fprintf(stderr, "line %d: %s\n", __LINE__, #condition), 1

static int until_failure, failed, held;

void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

void *__wrap_calloc(size_t count, size_t size)
{
    if (--until_failure == 0)
        return failed = 1, NULL;
    held++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size)
{
    void *block = __wrap_calloc(1, size);
    return block ? memset(block, 0xa5, size) : NULL;
}

void __wrap_free(void *block)
{
    held -= block != NULL;
    __real_free(block);
}

/* `cleared` holds of its outputs after a failure. */
#define SUCCEEDS_AT_LAST(call, cleared) \
    for (int turn = 1, before = held;; turn++) { \
        until_failure = turn, failed = 0; \
        const kzg_status status = call; \
        REQUIRE(held == before && status == (failed ? KZG_NO_MEMORY : KZG_OK)); \
        REQUIRE(failed ? cleared : turn > 1); \
        if (!failed) break; \
    }

enum { BLOBS = 9, POINT = KZG_POINT_BYTES };

int main(int argc, char **argv)
{
    static uint8_t blobs[BLOBS][KZG_BLOB_BYTES], commitments[BLOBS][POINT], proofs[BLOBS][POINT];
    uint8_t z[KZG_SCALAR_BYTES] = {0}, y[KZG_SCALAR_BYTES], proof[POINT];
    char error[1000], brief[5];
    kzg_setup *setup = NULL;
    bool valid = true;

    for (int i = 2; i < argc; i++)
        REQUIRE(!kzg_load_setup(argv[i], brief, sizeof brief) && strlen(brief) == sizeof brief - 1 && !held);
    for (int turn = 1; !setup; turn++) {
        until_failure = turn, failed = 0;
        setup = kzg_load_setup(argv[1], error, sizeof error);
        REQUIRE(failed ? !setup && !held && strstr(error, "not enough memory") : setup != NULL);
    }
    for (int i = 0; i < BLOBS; i++) {
        for (int k = 0; k < KZG_BLOB_BYTES; k++)
            blobs[i][k] = k % KZG_SCALAR_BYTES ? (uint8_t)rand() : 0;
        SUCCEEDS_AT_LAST(kzg_blob_to_commitment(commitments[i], blobs[i], setup), !commitments[i][0]);
        SUCCEEDS_AT_LAST(kzg_compute_blob_proof(proofs[i], blobs[i], commitments[i], setup), !proofs[i][0]);
    }
    /* 1 is a root of unity, and 2 is not. */
    for (z[31] = 1; z[31] <= 2; z[31]++) {
        SUCCEEDS_AT_LAST(kzg_compute_proof(proof, y, blobs[0], z, setup), !proof[0] && !y[31]);
        SUCCEEDS_AT_LAST(kzg_verify_proof(&valid, commitments[0], z, y, proof, setup), !valid);
        REQUIRE(valid);
    }
    SUCCEEDS_AT_LAST(kzg_verify_blob_proof(&valid, blobs[1], commitments[1], proofs[1], setup), !valid);
    REQUIRE(valid);
    SUCCEEDS_AT_LAST(kzg_verify_blob_proof_batch(&valid, *blobs, *commitments, *proofs, BLOBS, setup), !valid);
    REQUIRE(valid);
    kzg_free_setup(setup);
    REQUIRE(!held);
    return 0;
}
