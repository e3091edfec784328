/* One side of a row. bench/program.py writes the functions. */
#include <stddef.h>
#include <stdint.h>

struct job {
    void (*setup)(void);
    void (*run)(size_t calls);
    void (*finish)(void);
    size_t rounds;
    const void *answer;
    size_t answer_size;
};

/* Ends with a null pointer. */
extern const struct job *const jobs[];

/* There is no C library on Bochs. */
static inline void copy(void *to, const void *from, size_t size)
{
    for (size_t k = 0; k < size; k++)
        ((volatile uint8_t *)to)[k] = ((const uint8_t *)from)[k];
}
