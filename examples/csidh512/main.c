/* Reads lines of a curve in hex and 74 exponents, and prints each result in hex, or "invalid". */
#include <stdio.h>

#include "action.h"

static int read_line(uint8_t curve[64], int8_t exponents[74]) {
    for (int i = 0; i < 64; i++)
        if (scanf(" %2hhx", &curve[i]) != 1) return 0;
    for (int i = 0; i < 74; i++)
        if (scanf("%hhd", &exponents[i]) != 1) return 0;
    return 1;
}

int main(void) {
    uint8_t curve[64];
    int8_t exponents[74];
    while (read_line(curve, exponents)) {
        if (!csidh512_action_vartime(curve, curve, exponents)) {
            puts("invalid");
            continue;
        }
        for (int i = 0; i < 64; i++) printf("%02x", curve[i]);
        puts("");
    }
    return !feof(stdin);
}
