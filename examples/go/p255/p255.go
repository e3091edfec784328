// Package p255 lives in the generated folder, because cgo builds the .c and .S files beside it.
// Regenerating leaves this file alone.
package p255

// #include "p255.h"
import "C"

// Element is little-endian words, below p.
type Element [4]uint64

// Selftest reports whether every target that this CPU has gives the known answers.
func Selftest() bool { return C.lg_p255_selftest() == 1 }

// Multiply returns the product of each pair.
func Multiply(a, b []Element) []Element {
	if len(a) != len(b) {
		panic("p255: the lengths differ")
	}
	r := make([]Element, len(a))
	if len(r) > 0 {
		C.lg_p255_fp_mul_array(words(r), words(a), words(b), C.size_t(len(r)))
	}
	return r
}

func words(elements []Element) *C.uint64_t { return (*C.uint64_t)(&elements[0][0]) }
