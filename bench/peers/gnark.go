// gnark-crypto's BN254 pairing for a C caller. bench/peers/gnark.py builds it as an archive.
package main

// #include <stddef.h>
import "C"

import (
	"runtime/debug"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark-crypto/ecc/bn254/fp"
)

var (
	p  = make([]bn254.G1Affine, 1)
	q  = make([]bn254.G2Affine, 1)
	gt bn254.GT
)

//export gnark_load
func gnark_load(g1, g2 unsafe.Pointer) {
	debug.SetGCPercent(-1) // A collection would only add noise.
	decode(g1, &p[0].X, &p[0].Y)
	decode(g2, &q[0].X.A0, &q[0].X.A1, &q[0].Y.A0, &q[0].Y.A1)
}

// A call for no pairings costs only the crossing from C, which the timer takes off.
//
//export gnark_pair
func gnark_pair(calls C.size_t) {
	for ; calls > 0; calls-- {
		gt, _ = bn254.Pair(p, q)
	}
}

//export gnark_store
func gnark_store(to unsafe.Pointer) {
	out := unsafe.Slice((*byte)(to), 12*fp.Bytes)[:0]
	for _, c := range []bn254.E2{gt.C0.B0, gt.C0.B1, gt.C0.B2, gt.C1.B0, gt.C1.B1, gt.C1.B2} {
		out = append(append(out, c.A0.Marshal()...), c.A1.Marshal()...)
	}
}

func decode(from unsafe.Pointer, coordinates ...*fp.Element) {
	bytes := unsafe.Slice((*byte)(from), len(coordinates)*fp.Bytes)
	for k, coordinate := range coordinates {
		coordinate.SetBytes(bytes[k*fp.Bytes : (k+1)*fp.Bytes])
	}
}

func main() {}
