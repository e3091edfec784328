// What a user of the module does with lengths, overlaps, states and threads.
package bls12381

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"testing"
)

var tag = []byte("tag")

func refusal[T any](_ T, err error) error { return err }

func TestAnMsmIsTheSameOnAnyNumberOfThreads(t *testing.T) {
	const most = 201
	points, scalars := make([][96]byte, most), make([][32]byte, most)
	words, integers := make([][12]uint64, most), make([][4]uint64, most)
	for i := range most {
		points[i] = must(G1Hash([]byte{byte(i)}, tag))
		copy(scalars[i][:], points[i][50:])
		for j := range 4 {
			integers[i][j] = binary.BigEndian.Uint64(scalars[i][24-8*j:])
		}
	}
	expect(t, G1ToMontBatch(words, points), nil)
	for _, n := range []int{0, 1, 63, 64, 65, most} {
		expected := must(G1MsmTableVartime(must(G1MsmTableInitVartime(words[:n])), integers[:n]))
		for _, threads := range []int{1, 2, 3, 7} {
			runtime.GOMAXPROCS(threads)
			expect(t, must(G1MsmMontVartime(words[:n], integers[:n])), expected)
			expect(t, must(G1MsmVartime(points[:n], scalars[:n])), G1FromMont(&expected))
		}
	}
	for _, damaged := range []int{0, most - 1} {
		points := slices.Clone(points)
		points[damaged][95] ^= 1
		expect(t, refusal(G1MsmVartime(points, scalars)), ErrRefused)
	}
	expect(t, refusal(G1MsmVartime(points, scalars[1:])), ErrLength)
	expect(t, refusal(G1MsmTableVartime(must(G1MsmTableInitVartime(words[:5])), integers[:6])), ErrLength)
	expect(t, refusal(G1MsmTableVartime(&G1MsmTable{}, nil)), ErrState)
}

func TestATableIsMadeAndUsedInParts(t *testing.T) {
	points, scalars := make([][12]uint64, 801), make([][4]uint64, 801)
	for i := range 7 {
		expect(t, G1ToMontBatch(points[i:i+1], [][96]byte{must(G1Hash([]byte{byte(i)}, tag))}), nil)
	}
	for i := range points {
		points[i], scalars[i] = points[i%7], [4]uint64{uint64(i * i), 1, 2, uint64(i)}
	}
	expected := must(G1MsmMontVartime(points, scalars))
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		table := must(G1MsmTableInitVartime(points))
		expect(t, table.halves != nil, threads > 1)
		expect(t, must(G1MsmTableVartime(table, scalars)), expected)
		expect(t, refusal(G1MsmTableVartime(table, scalars[1:])), ErrLength)
		table.Close()
		expect(t, refusal(G1MsmTableVartime(table, scalars)), ErrState)
	}
	ones := slices.Repeat([][4]uint64{{1}}, len(points))
	expect(t, must(G1MsmSumVartime(points)), must(G1MsmMontVartime(points, ones)))
}

func TestABatchIsRefusedForAWrongSignatureInAnyPart(t *testing.T) {
	runtime.GOMAXPROCS(3)
	sigs, keys, messages := make([][96]byte, 35), make([][48]byte, 35), make([][]byte, 35)
	for i := range sigs {
		secret := [32]byte{31: byte(i + 1)}
		messages[i] = bytes.Repeat([]byte{7}, i)
		keys[i], sigs[i] = must(SigPublicKey(&secret)), must(SigSign(&secret, messages[i], tag))
	}
	expect(t, SigVerifyBatchVartime(sigs, keys, messages, tag), nil)
	for _, wrong := range []int{0, 15, 16, 34} {
		sigs := slices.Clone(sigs)
		sigs[wrong] = sigs[1]
		expect(t, SigVerifyBatchVartime(sigs, keys, messages, tag), ErrRefused)
	}
	expect(t, SigVerifyBatchVartime(sigs, keys, messages[1:], tag), ErrLength)
	expect(t, SigVerifyBatchVartime(nil, nil, nil, nil), ErrRefused)
}

func TestASecretIsNotCopiedToTheHeap(t *testing.T) {
	sign := func() { must(SigSign(&[32]byte{31: 1}, nil, tag)) }
	expect(t, testing.AllocsPerRun(3, sign), 0.0)
}

func TestATransformTakesTheSizeThatItsWorkWasMadeFor(t *testing.T) {
	work, a := must(FrNttInit(7)), make([][4]uint64, 128)
	a[0][0] = 5
	expect(t, FrNtt(a, work), nil)
	expect(t, a, slices.Repeat([][4]uint64{{5}}, 128))
	expect(t, FrNtt(a[1:], work), ErrLength)
	memory := work.memory
	work.Close()
	expect(t, slices.Max(memory), uint64(0))
	expect(t, FrNtt(a, work), ErrState)
	expect(t, refusal(FrNttInit(33)), ErrSize)
	expect(t, refusal(FrNttInit(-1)), ErrSize)
}

func TestMemoryThatTheSystemRefusesIsAnError(t *testing.T) {
	expect(t, refusal(allocate(1<<60)), ErrSize)
	expect(t, len(must(allocate(64<<20))) >= 8<<20, true)
}

func TestOnlyTheStateThatWasMadeIsOpen(t *testing.T) {
	work, a := must(FrNttInit(0)), [][4]uint64{{5}}
	copied := *work
	expect(t, FrNtt(a, &copied), ErrState)
	copied.Close()
	expect(t, slices.Max(work.memory) > 0, true)
	expect(t, FrNtt(a, work), nil)
	work = nil
	work.Close()
	expect(t, FrNtt(a, work), ErrState)
}

func TestAnOutputMayBeAnInputButNotPartOfOne(t *testing.T) {
	a := [][4]uint64{{1}, {2}, {3}}
	expect(t, FrCosetShift(a, a, &[4]uint64{10}), nil)
	expect(t, a, [][4]uint64{{1}, {20}, {300}})
	expect(t, FrCosetShift(a[1:], a[:2], &[4]uint64{10}), ErrOverlap)
	expect(t, FrCosetShift(a, a, &a[1]), ErrOverlap)
}
