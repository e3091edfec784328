// gnark-crypto's multi-scalar multiplications on a C caller's words, and points to feed them.
package main

// #include <stddef.h>
import "C"

import (
	"math/big"
	"math/rand"
	"runtime"
	"runtime/debug"
	"unsafe"

	"github.com/consensys/gnark-crypto/ecc"
	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/consensys/gnark-crypto/ecc/bn254"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
)

// The groups, as the caller numbers them.
const (
	blsG1 = iota
	blsG2
	bnG1
	bnG2
)

type affine[A, F any] interface {
	*A
	MultiExp([]A, []F, ecc.MultiExpConfig) (*A, error)
}

type jacobian[J, A any] interface {
	*J
	AddMixed(*A) *J
}

type multiple[A, J any] interface {
	*A
	ScalarMultiplicationBase(*big.Int) *A
	FromJacobian(*J) *A
}

// A random walk, since points in a progression would meet their equals in the buckets.
func walk[A, J any, PA multiple[A, J], PJ jacobian[J, A]](to unsafe.Pointer, n C.size_t) {
	rng, points := rand.New(rand.NewSource(1)), unsafe.Slice((*A)(to), n)
	steps := make([]A, min(n, 256))
	for k := range steps {
		PA(&steps[k]).ScalarMultiplicationBase(new(big.Int).SetUint64(rng.Uint64()))
	}
	var at J
	for k := range points {
		PA(&points[k]).FromJacobian(PJ(&at).AddMixed(&steps[rng.Intn(len(steps))]))
	}
}

//export gnark_msm_points
func gnark_msm_points(group C.int, points unsafe.Pointer, n C.size_t) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1) // A collection would only add noise.
	[]func(unsafe.Pointer, C.size_t){
		walk[bls.G1Affine, bls.G1Jac], walk[bls.G2Affine, bls.G2Jac],
		walk[bn254.G1Affine, bn254.G1Jac], walk[bn254.G2Affine, bn254.G2Jac],
	}[group](points, n)
}

// From any four words to gnark-crypto's Montgomery form, in place.
//
//export gnark_msm_scalars
func gnark_msm_scalars(group C.int, scalars unsafe.Pointer, n C.size_t) {
	all := unsafe.Slice((*[4]uint64)(scalars), n)
	for k, words := range all {
		value := new(big.Int).SetBits([]big.Word{big.Word(words[0]), big.Word(words[1]), big.Word(words[2]), big.Word(words[3])})
		if group < bnG1 {
			all[k] = *new(blsfr.Element).SetBigInt(value)
		} else {
			all[k] = *new(bnfr.Element).SetBigInt(value)
		}
	}
}

func sum[A, F any, PA affine[A, F]](r, points, scalars unsafe.Pointer, n C.size_t) {
	config := ecc.MultiExpConfig{NbTasks: 1}
	if _, err := PA((*A)(r)).MultiExp(unsafe.Slice((*A)(points), n), unsafe.Slice((*F)(scalars), n), config); err != nil {
		panic(err)
	}
}

//export gnark_msm
func gnark_msm(group C.int, r, points, scalars unsafe.Pointer, n C.size_t) {
	[]func(r, points, scalars unsafe.Pointer, n C.size_t){
		sum[bls.G1Affine, blsfr.Element], sum[bls.G2Affine, blsfr.Element],
		sum[bn254.G1Affine, bnfr.Element], sum[bn254.G2Affine, bnfr.Element],
	}[group](r, points, scalars, n)
}

// The bytes that Go has allocated so far.
//
//export gnark_allocated
func gnark_allocated() C.size_t {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return C.size_t(stats.TotalAlloc)
}

func main() {}
