// A web service with one sound route, /browse, and a fault behind each other. usage: shop PORT
package main

import (
	"crypto/sha256"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"sync"
	"time"
)

var (
	stockLock, sessionLock sync.Mutex
	sessions               [][]byte
)

func listProducts() []byte {
	products := make([]struct{ ID, Price int }, 2000)
	text, _ := json.Marshal(products)
	return text
}

func hashPassword() []byte {
	var sum [sha256.Size]byte
	for round := 0; round < 200000; round++ {
		sum = sha256.Sum256(sum[:])
	}
	return sum[:]
}

func reserveStock() []byte {
	stockLock.Lock()
	defer stockLock.Unlock()
	time.Sleep(500 * time.Millisecond)
	return nil
}

func rememberSession() []byte {
	session := make([]byte, 1<<20)
	for i := range session {
		session[i] = 's'
	}
	sessionLock.Lock()
	defer sessionLock.Unlock()
	sessions = append(sessions, session)
	return nil
}

func route(path string, answer func() []byte) {
	http.HandleFunc(path, func(reply http.ResponseWriter, _ *http.Request) { reply.Write(answer()) })
}

func main() {
	route("/browse", listProducts)
	route("/signup", hashPassword)
	route("/reserve", reserveStock)
	route("/login", rememberSession)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
