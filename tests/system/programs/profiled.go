// Writes the profiles of Go's own runtime: NAME.pprof of each kind, and for some NAME-delta.pprof.
package main

import (
	"context"
	"net/http/httptest"
	handlers "net/http/pprof"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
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

//go:noinline
func contend() {
	var lock sync.Mutex
	lock.Lock()
	go func() {
		time.Sleep(20 * time.Millisecond)
		lock.Unlock()
	}()
	lock.Lock()
}

//go:noinline
func refill() {
	kept = append(kept, make([]byte, 16<<20))
}

// What /debug/pprof/NAME?seconds=1 answers, while the hoard is freed and other memory is taken.
func writeDelta(name string, done chan<- bool) {
	reply := httptest.NewRecorder()
	handlers.Handler(name).ServeHTTP(reply, httptest.NewRequest("GET", "/?seconds=1", nil))
	reply.Body.WriteTo(create(name + "-delta"))
	done <- true
}

// Each handler has its first reading once it waits in a select of its own.
func waitForHandlers(n int) {
	waiting := regexp.MustCompile(`\[select\]:\n.*serveDeltaProfile`)
	stacks := make([]byte, 1<<16)
	for len(waiting.FindAll(stacks[:runtime.Stack(stacks, true)], -1)) < n {
		time.Sleep(time.Millisecond)
	}
}

func main() {
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue"), func(context.Context) { spin() })
	pprof.StopCPUProfile()
	hoard()
	contend()
	runtime.GC()
	for _, name := range []string{"heap", "goroutine", "block", "mutex"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}

	done := make(chan bool)
	go writeDelta("allocs", done)
	go writeDelta("heap", done)
	waitForHandlers(2)
	kept = nil
	refill()
	runtime.GC()
	<-done
	<-done
}
