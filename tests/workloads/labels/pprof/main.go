// Usage: pprof [PROFILE]
// Goroutines change their labels over 10,000 times a second, with twice the work for acme as for
// globex. With an argument, the runtime's own profile of that is written there.
package main

import (
	"context"
	"os"
	"runtime/pprof"
	"strconv"
	"sync"
)

const steps = 60000

//go:noinline
func for_acme() { spinInC(steps) }

//go:noinline
func for_globex() { spin(steps) }

//go:noinline
func for_nobody() { spin(steps) }

//go:noinline
func spin(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum ^= i
	}
	return sum
}

// With 27 labels, Go's map stays half grown.
func manyLabels(tenant string) context.Context {
	pairs := []string{"tenant", tenant}
	for i := 1; i < 27; i++ {
		pairs = append(pairs, "key"+strconv.Itoa(i), strconv.Itoa(i))
	}
	return pprof.WithLabels(context.Background(), pprof.Labels(pairs...))
}

func rotate(done *sync.WaitGroup) {
	acme := pprof.WithLabels(context.Background(), pprof.Labels("tenant", "acme"))
	globex := manyLabels("globex")
	for i := 0; i < 2500; i++ {
		pprof.SetGoroutineLabels(acme)
		for_acme()
		for_acme()
		pprof.SetGoroutineLabels(globex)
		for_globex()
		pprof.SetGoroutineLabels(context.Background())
		for_nobody()
	}
	done.Done()
}

func main() {
	if len(os.Args) > 1 {
		profile, err := os.Create(os.Args[1])
		if err != nil || pprof.StartCPUProfile(profile) != nil {
			os.Exit(1)
		}
		defer pprof.StopCPUProfile()
	}
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go rotate(&done)
	}
	done.Wait()
}
