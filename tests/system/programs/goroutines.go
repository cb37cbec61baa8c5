// Runs the scene that its argument names, in a goroutine of its own.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
	"unsafe"
)

var sink int

//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		sink += i
	}
}

//go:noinline
func descend(levels int, leaf func()) {
	if levels > 1 {
		descend(levels-1, leaf)
	} else {
		leaf()
	}
}

//go:noinline
func plain() {
	descend(3, spin)
}

//go:noinline
func deep() {
	descend(500, spin)
}

// The vDSO runs on the thread's own stack.
//
//go:noinline
func clock() {
	for i := 0; i < 5000; i++ {
		sink += time.Now().Nanosecond()
	}
}

var hasGrown bool

// A goroutine keeps the room that it once needed, which is more than one copy holds.
//
//go:noinline
func roomy() {
	if !hasGrown {
		descend(30000, func() { hasGrown = true })
	}
	clock()
}

// The collector's sweep and release of memory runs on the thread's stack too, by way of systemstack.
//
//go:noinline
func release() {
	debug.FreeOSMemory()
}

// And so does the copying of a stack that has outgrown its room, by way of morestack.
//
//go:noinline
func grow() {
	done := make(chan bool)
	go fresh(done)
	<-done
}

//go:noinline
func fresh(done chan bool) {
	descend(400, func() {})
	done <- true
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// The runtime handles these signals on a stack of their own, and then drops them.
func signalOften() {
	const monotonic, toThread, periodNs = 1, 4, 1000000
	runtime.LockOSThread()
	event := struct {
		value               uintptr
		signal, how, thread int32
		padding             [16]int32
	}{signal: int32(syscall.SIGALRM), how: toThread, thread: int32(syscall.Gettid())}
	var timer int32
	_, _, err := syscall.Syscall(syscall.SYS_TIMER_CREATE, monotonic,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	if err != 0 {
		panic(err)
	}
	periods := [2]syscall.Timespec{{Nsec: periodNs}, {Nsec: periodNs}}
	_, _, err = syscall.Syscall6(syscall.SYS_TIMER_SETTIME, uintptr(timer), 0,
		uintptr(unsafe.Pointer(&periods)), 0, 0, 0)
	if err != 0 {
		panic(err)
	}
}

//go:noinline
func repeat(scene func(), done chan bool) {
	if os.Getenv("SIGNALLED") != "" {
		signalOften()
	}
	for cpuTime() < 300*time.Millisecond {
		scene()
	}
	done <- true
}

func main() {
	scenes := map[string]func(){
		"plain": plain, "deep": deep, "clock": clock, "roomy": roomy,
		"release": release, "grow": grow,
	}
	done := make(chan bool)
	go repeat(scenes[os.Args[1]], done)
	<-done
}
