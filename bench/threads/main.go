package main

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"time"

	bls "lanegen/bls12-381"
)

const rounds = 40

var tag = []byte("bench")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compare(name string, job func()) {
	best := [2]float64{math.Inf(1), math.Inf(1)}
	for range rounds {
		for i := range best {
			runtime.GOMAXPROCS(i + 1)
			start := time.Now()
			job()
			best[i] = min(best[i], time.Since(start).Seconds())
		}
	}
	fmt.Printf("Go, %s: %.2fx\n", name, best[0]/best[1])
}

func main() {
	const most = 1 << 14
	encoded, points, scalars := make([][96]byte, most), make([][12]uint64, most), make([][4]uint64, most)
	for i := range encoded {
		encoded[i] = must(bls.G1Hash(fmt.Append(nil, i), tag))
	}
	must(0, bls.G1ToMontBatch(points, encoded))
	for i, p := range points {
		scalars[i] = [4]uint64{p[0], p[1], p[2], p[3] >> 2}
	}
	for _, n := range []int{1 << 12, most} {
		compare(fmt.Sprint("G1 MSM of ", n), func() { must(bls.G1MsmMontVartime(points[:n], scalars[:n])) })
	}
	compare("making a table of 1024", func() { must(bls.G1MsmTableInitVartime(points[:1024])) })
	// A table keeps the parts that it was made in.
	var tables [2]*bls.G1MsmTable
	for i := range tables {
		runtime.GOMAXPROCS(i + 1)
		tables[i] = must(bls.G1MsmTableInitVartime(points[:4096]))
	}
	compare("G1 MSM on a table of 4096", func() {
		must(bls.G1MsmTableVartime(tables[runtime.GOMAXPROCS(0)-1], scalars[:4096]))
	})

	sigs, keys, messages := make([][96]byte, 64), make([][48]byte, 64), make([][]byte, 64)
	for i := range sigs {
		messages[i] = bytes.Repeat([]byte{byte(i + 1)}, 32)
		secret := (*[32]byte)(messages[i])
		keys[i], sigs[i] = must(bls.SigPublicKey(secret)), must(bls.SigSign(secret, messages[i], tag))
	}
	compare("batch of 64 signatures", func() { must(0, bls.SigVerifyBatchVartime(sigs, keys, messages, tag)) })
}
