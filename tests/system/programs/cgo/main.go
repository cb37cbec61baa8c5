// Go and C call each other, and each spends time at the bottom. usage: cgo DEPTH [thread|forever]
package main

/*
void c_down(int depth);
void c_work(void);
void c_start_thread(int depth);
*/
import "C"

import (
	"os"
	"strconv"
)

var total int

//go:noinline
func spin() {
	for i := 0; i < 100000000; i++ {
		total += i
	}
}

//export goDown
func goDown(depth C.int) {
	if depth > 0 {
		C.c_down(depth - 1)
		return
	}
	spin()
	C.c_work()
}

func main() {
	depth, _ := strconv.Atoi(os.Args[1])
	for len(os.Args) > 2 && os.Args[2] == "forever" {
		C.c_work()
	}
	if len(os.Args) > 2 {
		C.c_start_thread(C.int(depth))
	} else {
		goDown(C.int(depth))
	}
}
