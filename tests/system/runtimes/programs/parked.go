// Parks goroutines in known places, until its time is up or it is killed.
// usage: parked {kinds | crowd | busy} SECONDS
package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

var (
	mutex   sync.Mutex
	never   = make(chan int)
	counter int
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

//go:noinline
func locker() {
	mutex.Lock()
}

//go:noinline
func sleeper() {
	time.Sleep(time.Hour)
}

//go:noinline
func sender() {
	make(chan int) <- 1
}

//go:noinline
func worker() {
	for range never {
	}
}

//go:noinline
func descend(depth int) {
	if depth == 0 {
		sleeper()
	}
	descend(depth - 1)
}

//go:noinline
func deep() {
	descend(200)
}

// It leaves the server with a connection that has had one request.
//
//go:noinline
func client(address string) {
	connection, err := net.Dial("tcp", address)
	check(err)
	fmt.Fprint(connection, "GET / HTTP/1.1\r\nHost: parked\r\n\r\n")
	for buffer := make([]byte, 4096); err == nil; {
		_, err = connection.Read(buffer)
	}
}

// It has no frame, so a frame pointer skips its caller.
//
//go:noinline
func leaf() {
	for i := 0; i < 1000; i++ {
		counter++
	}
}

//go:noinline
func spinner() {
	for {
		leaf()
	}
}

func start(n int, function func()) {
	for i := 0; i < n; i++ {
		go function()
	}
}

func main() {
	seconds, err := strconv.Atoi(os.Args[2])
	check(err)
	mutex.Lock()
	switch os.Args[1] {
	case "kinds":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(err)
		go http.Serve(listener, nil)
		go client(listener.Addr().String())
		start(10, locker)
		start(4, worker)
		start(1, sleeper)
		start(1, sender)
		start(1, deep)
	case "crowd":
		start(15000, sleeper)
		start(5000, locker)
	case "busy":
		runtime.GOMAXPROCS(1)
		start(8, spinner)
	}
	time.Sleep(time.Duration(seconds) * time.Second)
}
