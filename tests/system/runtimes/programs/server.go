// An HTTP server that labels its requests, and its client. usage: server {busy | waiting}
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const threadCPUClock = 3

var requests, sink uint64

func threadTime() time.Duration {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadCPUClock, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

//go:noinline
func burn(amount time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := threadTime() + amount; threadTime() < end; {
		for i := uint64(0); i < 20000; i++ {
			sink += i * sink
		}
	}
}

//go:noinline
func checkout() { burn(3 * time.Millisecond) }

//go:noinline
func search() { burn(time.Millisecond) }

//go:noinline
func crowded() { burn(100 * time.Millisecond) }

// Its goroutine has a timer, which lies beside the labels that it lacks.
//
//go:noinline
func unlabelled() {
	time.Sleep(time.Millisecond)
	burn(100 * time.Millisecond)
}

//go:noinline
func park() { time.Sleep(time.Hour) }

//go:noinline
func block() {
	for {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 500e6}, nil)
	}
}

func handle(route string, work func(), more ...string) {
	http.HandleFunc(route, func(_ http.ResponseWriter, request *http.Request) {
		n := atomic.AddUint64(&requests, 1)
		pairs := append([]string{"route", request.URL.Path, "trace_id", fmt.Sprintf("%032x", n),
			"request number", fmt.Sprint(n)}, more...)
		// The kernel may reclaim a constant's page at any time, and BPF cannot bring it back.
		for i := 0; i < len(pairs); i += 2 {
			pairs[i] = strings.Clone(pairs[i])
			if pairs[i] != "absent" {
				pairs[i+1] = strings.Clone(pairs[i+1])
			}
		}
		pprof.Do(request.Context(), pprof.Labels(pairs...), func(context.Context) { work() })
	})
}

// A string whose page has never been touched.
func absent() string {
	page, err := syscall.Mmap(-1, 0, 8, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	return *(*string)(unsafe.Pointer(&page))
}

func main() {
	// More than one bucket of a map holds.
	many := []string{"unit", "forged.service", "~ids", "route", "long", strings.Repeat("x", 200),
		strings.Repeat("k", 32), "too long", "absent", absent()}
	for i := 0; i < 8; i++ {
		many = append(many, fmt.Sprint("key", i), fmt.Sprint("value\n", i))
	}
	handle("/checkout", checkout)
	handle("/search", search)
	handle("/crowded", crowded, many...)
	handle("/park", park)
	handle("/block", block)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, nil)
	get := func(route string) {
		reply, err := http.Get("http://" + listener.Addr().String() + route)
		if err != nil {
			panic(err)
		}
		reply.Body.Close()
	}

	if os.Args[1] == "waiting" {
		go get("/park")
		for atomic.LoadUint64(&requests) == 0 {
			time.Sleep(time.Millisecond)
		}
		go get("/block")
		park()
	}
	get("/crowded")
	unlabelled()
	for i := 0; i < 200; i++ {
		get("/checkout")
		get("/search")
	}
}
