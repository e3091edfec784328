// To run it:
//
//	lanegen gen '2^255 - 19' --name p255 --out . --package go
//	go run .
package main

import (
	"fmt"
	"log"

	"lanegen/p255"
)

func main() {
	if !p255.Selftest() {
		log.Fatal("the self-test failed")
	}
	// An element is little-endian words, below p.
	products := make([][4]uint64, 1)
	if err := p255.FpMulArray(products, [][4]uint64{{6}}, [][4]uint64{{7}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("6 * 7 =", products[0][0])
}
