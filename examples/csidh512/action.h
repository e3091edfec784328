#ifndef CSIDH512_ACTION_H
#define CSIDH512_ACTION_H

#include <stdint.h>

/* Applies e[i] isogenies of the i-th degree (3, 5, ..., 373, 587) to y^2 = x^3 + A x^2 + x. A curve is
 * its A, big-endian. Returns 1, or 0 and zeroes if `a` is not a supersingular curve's. */
int csidh512_action_vartime(uint8_t out[64], const uint8_t a[64], const int8_t e[74]);

#endif
