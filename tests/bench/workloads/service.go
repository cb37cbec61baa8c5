// Goroutines that encode, compress and allocate, until they are killed.
package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
)

func encode(out chan<- []byte) {
	for {
		document := map[string][]int{}
		for i := 0; i < 500; i++ {
			document[fmt.Sprint("key", i)] = make([]int, i%20)
		}
		text, _ := json.Marshal(document)
		out <- text
	}
}

func main() {
	texts := make(chan []byte)
	for i := 0; i < 8; i++ {
		go encode(texts)
	}
	for text := range texts {
		writer := gzip.NewWriter(io.Discard)
		writer.Write(text)
		writer.Close()
	}
}
