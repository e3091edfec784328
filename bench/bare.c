/* What a peer's compiler expects of the C library, which Bochs lacks. `volatile` keeps each loop from calling itself. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((aligned(1), may_alias)) word;

__attribute__((weak)) void *memcpy(void *to, const void *from, size_t size)
{
    size_t k = 0;
    for (; k + 8 <= size; k += 8) *(volatile word *)((uint8_t *)to + k) = *(const word *)((const uint8_t *)from + k);
    for (; k < size; k++) ((volatile uint8_t *)to)[k] = ((const uint8_t *)from)[k];
    return to;
}

__attribute__((weak)) void *memset(void *to, int byte, size_t size)
{
    size_t k = 0;
    for (; k + 8 <= size; k += 8) *(volatile word *)((uint8_t *)to + k) = (uint8_t)byte * 0x0101010101010101u;
    for (; k < size; k++) ((volatile uint8_t *)to)[k] = (uint8_t)byte;
    return to;
}
