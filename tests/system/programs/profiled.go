// Writes the profiles of Go's own runtime: cpu.pprof, heap.pprof and goroutine.pprof.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var sum uint64

//go:noinline
func spin() {
	for i := uint64(0); i < 200_000_000; i++ {
		sum = sum*31 + i
	}
}

//go:noinline
func hoard() {
	for i := 0; i < 64; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue"), func(context.Context) { spin() })
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	for _, name := range []string{"heap", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
}
