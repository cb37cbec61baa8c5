// Runs the scene that its argument names, in a goroutine of its own.
package main

import (
	"os"
	"runtime/debug"
	"syscall"
	"time"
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

// So does the collector's sweep and release of memory, by way of systemstack.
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

//go:noinline
func repeat(scene func(), done chan bool) {
	for cpuTime() < 300*time.Millisecond {
		scene()
	}
	done <- true
}

func main() {
	scenes := map[string]func(){
		"plain": plain, "deep": deep, "clock": clock, "release": release, "grow": grow,
	}
	done := make(chan bool)
	go repeat(scenes[os.Args[1]], done)
	<-done
}
