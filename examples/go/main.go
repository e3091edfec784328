// To run it:
//
//	lanegen gen '2^255 - 19' --name p255 --out .
//	go run .
package main

import (
	"fmt"
	"log"

	"example/p255"
)

func main() {
	if !p255.Selftest() {
		log.Fatal("the self-test failed")
	}
	fmt.Println("6 * 7 =", p255.Multiply([]p255.Element{{6}}, []p255.Element{{7}})[0][0])
}
