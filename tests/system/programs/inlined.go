// main.main;main.(*cart).add (inlined);main.spin
package main

import "time"

type cart struct{ total int }

//go:noinline
func spin() (sum int) {
	for i := 0; i < 200000; i++ {
		sum += i
	}
	return sum
}

func (c *cart) add() { c.total += spin() }

func main() {
	var c cart
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		c.add()
	}
}
