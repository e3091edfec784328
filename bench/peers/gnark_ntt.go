// gnark-crypto's transforms over both curves' Fr, in place on a C caller's words.
package main

// #include <stddef.h>
import "C"

import (
	"runtime"
	"runtime/debug"
	"unsafe"

	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	blsfft "github.com/consensys/gnark-crypto/ecc/bls12-381/fr/fft"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	bnfft "github.com/consensys/gnark-crypto/ecc/bn254/fr/fft"
)

var (
	blsDomain *blsfft.Domain
	bnDomain  *bnfft.Domain
)

//export gnark_ntt_init
func gnark_ntt_init(bn254 C.int, n C.size_t) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1) // A collection would only add noise.
	if bn254 != 0 {
		bnDomain = bnfft.NewDomain(uint64(n))
	} else {
		blsDomain = blsfft.NewDomain(uint64(n))
	}
}

// From natural to bit-reversed order, or back. With no elements it costs only the crossing from C.
//
//export gnark_ntt
func gnark_ntt(a unsafe.Pointer, n C.size_t, inverse C.int) {
	switch {
	case n == 0:
	case bnDomain != nil && inverse != 0:
		bnDomain.FFTInverse(unsafe.Slice((*bnfr.Element)(a), n), bnfft.DIT, bnfft.WithNbTasks(1))
	case bnDomain != nil:
		bnDomain.FFT(unsafe.Slice((*bnfr.Element)(a), n), bnfft.DIF, bnfft.WithNbTasks(1))
	case inverse != 0:
		blsDomain.FFTInverse(unsafe.Slice((*blsfr.Element)(a), n), blsfft.DIT, blsfft.WithNbTasks(1))
	default:
		blsDomain.FFT(unsafe.Slice((*blsfr.Element)(a), n), blsfft.DIF, blsfft.WithNbTasks(1))
	}
}

// The bytes that are still in use.
//
//export gnark_ntt_held
func gnark_ntt_held() C.size_t {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return C.size_t(stats.HeapAlloc)
}

func main() {}
