#include <inttypes.h>
#include <stdio.h>

#include "p255.h"

int main(void)
{
	/* An element is four little-endian words, below p. */
	uint64_t a[4] = {6}, b[4] = {7}, r[4];

	if (!lg_p255_selftest()) {
		fputs("the self-test failed\n", stderr);
		return 1;
	}
	lg_p255_fp_mul_array(r, a, b, 1);
	printf("6 * 7 = %" PRIu64 "\n", r[0]);
	return 0;
}
