// work SIZE: a workload for the oracle, whose goroutines grow their stacks, panic and are collected.
package main

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"runtime"
	"sort"
	"strconv"
)

type shape interface{ area() int }
type square struct{ side int }
type framed struct{ *square }

//go:noinline
func (s *square) area() int { return s.side * s.side }

//go:noinline
func descend(depth int, figure shape) int {
	var room [300]int
	if depth == 0 {
		return figure.area()
	}
	room[depth] = depth
	runtime.Gosched()
	return descend(depth-1, figure) + room[depth]
}

func guarded(n int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return descend(20, framed{&square{n}}) / (n % 3)
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	results := make(chan int)
	for i := 0; i < size; i++ {
		go func(n int) { results <- guarded(n) }(i)
	}
	values := make([]int, size)
	for i := range values {
		values[i] = <-results
	}
	for i := range values {
		values[i] = guarded(i)
	}
	runtime.GC()
	sort.Ints(values)
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, 1)
	product := big.NewInt(1)
	for _, value := range values {
		product.Mul(product, big.NewInt(int64(value+2)))
		writer.Write([]byte(strconv.Itoa(value)))
	}
	writer.Close()
	sevens := regexp.MustCompile("7[0-4]").FindAllString(product.String(), -1)
	fmt.Printf("%x %d\n", sha256.Sum256(packed.Bytes()), len(sevens))
}
