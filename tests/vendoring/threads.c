/* Makes the first calls from several threads at once. */
#include <pthread.h>

#include "small.h"

static pthread_barrier_t start;

static void *multiply(void *right)
{
	uint64_t a[2] = {6}, b[2] = {7};
	pthread_barrier_wait(&start);
	lg_small_fp_mul_array(a, a, b, 1);
	*(int *)right = a[0] == 42;
	return 0;
}

int main(void)
{
	pthread_t threads[4];
	int right[4], all = 1;
	pthread_barrier_init(&start, 0, 4);
	for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, multiply, &right[i]);
	for (int i = 0; i < 4; i++) all &= !pthread_join(threads[i], 0) && right[i];
	return !all;
}
