// Usage: gostacks MILLISECONDS PART...
// Spends that much CPU time in each part: plain, runtime, and with cgo also c, busy-c and callback.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var (
	parts = map[string]func(){"plain": plain, "runtime": useRuntime}
	total uint64
	kept  [][]*int
)

func mix(x uint64) uint64 {
	return (x*x + 7) / (x | 3) // the inlined line
}

//go:noinline
func leaf(steps int) {
	x := total
	for i := 0; i < steps; i++ {
		x += mix(x) // the call of mix
	}
	total = x
}

//go:noinline
func plain() {
	leaf(200000) // the call of leaf
}

// The collector and the clock both run on the thread's own stack instead of the goroutine's.
//
//go:noinline
func useRuntime() {
	kept = kept[:0]
	for i := 0; i < 20000; i++ {
		n := time.Now().Nanosecond()
		kept = append(kept, []*int{&n})
	}
	runtime.GC()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	milliseconds, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	for _, name := range os.Args[2:] {
		for end := cpuTime() + time.Duration(milliseconds)*time.Millisecond; cpuTime() < end; {
			parts[name]()
		}
	}
}
