// remember keeps 256 MiB in blocks of 4 KiB, and churn drops as much. With an argument, it then
// writes Go's own heap profile to that file.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var (
	kept [1 << 16]*[4096]byte
	last *[4096]byte
)

//go:noinline
func remember(i int) { kept[i] = new([4096]byte) }

//go:noinline
func churn() { last = new([4096]byte) }

func main() {
	for i := range kept {
		remember(i)
		churn()
	}
	runtime.GC()
	runtime.GC()
	if len(os.Args) > 1 {
		file, _ := os.Create(os.Args[1])
		_ = pprof.WriteHeapProfile(file)
	}
}
