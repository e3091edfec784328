// go-eth-kzg for a C caller, on one thread.
package main

// #include <stddef.h>
import "C"

import (
	"runtime"
	"unsafe"

	kzg "github.com/crate-crypto/go-eth-kzg"
)

var context *kzg.Context

//export eth_kzg_load
func eth_kzg_load() {
	runtime.GOMAXPROCS(1)
	context, _ = kzg.NewContext4096Secure()
}

//export eth_kzg_commit
func eth_kzg_commit(commitment, blob unsafe.Pointer) {
	*(*kzg.KZGCommitment)(commitment), _ = context.BlobToKZGCommitment((*kzg.Blob)(blob), 1)
}

//export eth_kzg_verify
func eth_kzg_verify(valid, blobs, commitments, proofs unsafe.Pointer, n C.size_t) {
	all := unsafe.Slice((*kzg.Blob)(blobs), n)
	each := make([]*kzg.Blob, n)
	for i := range all {
		each[i] = &all[i]
	}
	*(*bool)(valid) = nil == context.VerifyBlobKZGProofBatch(
		each, unsafe.Slice((*kzg.KZGCommitment)(commitments), n), unsafe.Slice((*kzg.KZGProof)(proofs), n))
}

// The bytes that are still in use.
//
//export eth_kzg_held
func eth_kzg_held() C.size_t {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return C.size_t(stats.HeapAlloc)
}

func main() {}
