/* Prints the target that each of CALLS reaches, with + if DIT is set there, and "left+" if it is set at the end. */
#include <stdio.h>
#include <string.h>

#include HEADER

static const char *known_to_apple = "";

static int dit(void)
{
	uint64_t features, bits = 0;
	__asm__ volatile("mrs %0, id_aa64pfr0_el1" : "=r"(features));
	if (features >> 48 & 15) __asm__ volatile("mrs %0, s3_3_c4_c2_5" : "=r"(bits));
	return bits != 0;
}

static void set_dit(void) { __asm__ volatile("msr s3_3_c4_c2_5, %0" : : "r"(1ul << 24)); }

void reach(const char *target) { printf("%s%s ", target, dit() ? "+" : ""); }

int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size)
{
	if (strcmp(name, known_to_apple) || *size != sizeof(int)) return -1;
	*(int *)value = 1;
	return 0;
}

int main(int count, char **words)
{
	static uint64_t words_of_b[1024];
	void *b = words_of_b;
	if (count > 1) known_to_apple = words[1];
	CALLS;
	if (dit()) reach("left");
	return 0;
}
