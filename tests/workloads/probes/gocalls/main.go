// Probed calls grow their stacks, move between threads and panic.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sort"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var total, moves int64

//go:noinline
func grow(depth int) int {
	var room [300]int
	room[depth%len(room)] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + room[depth%7]
}

// The goroutine always changes threads: while it waits, another one locks its thread for good.
//
//go:noinline
func wander() {
	for first := syscall.Gettid(); syscall.Gettid() == first; {
		taken := make(chan bool)
		go func() {
			if syscall.Gettid() == first {
				runtime.LockOSThread()
			}
			taken <- true
		}()
		<-taken
	}
	atomic.AddInt64(&moves, 1)
}

//go:noinline
func spin() {
	for end := time.Now().Add(40 * time.Millisecond); time.Now().Before(end); {
		for i := 0; i < 10000; i++ {
			atomic.AddInt64(&total, 0)
		}
	}
}

//go:noinline
func serve(tenant string, depth int) {
	atomic.AddInt64(&total, int64(grow(depth)+len(tenant)))
	wander()
	spin()
}

type cart struct{ items int }

//go:noinline
func (c *cart) price(n int) int {
	if n%5 == 0 {
		panic("refused")
	}
	return n * c.items
}

//go:noinline
func careful(n int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return (&cart{2}).price(n)
}

//go:noinline
func twice[T int | int16](value T) T { return value + value }

func small(n int) int { return n*3 + int(atomic.LoadInt64(&moves)) }

//go:noinline
func nap() { time.Sleep(10 * time.Millisecond) }

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func(tenant string) {
			defer group.Done()
			serve(tenant, 99)
		}([]string{"acme", "globex"}[i%2])
	}
	group.Wait()
	sum := int(total)
	for n := 1; n <= 100; n++ {
		sum += careful(n) + twice(n) + int(twice(int16(n))) + small(n)
	}
	times := make([]int, 11)
	for i := range times {
		start := time.Now()
		nap()
		times[i] = int(time.Since(start))
	}
	sort.Ints(times)
	fmt.Fprintln(os.Stderr, "median", times[5])
	fmt.Println(sum, moves)
}
