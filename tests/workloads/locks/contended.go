// Usage: contended [rw]
// refresh holds a lock for 40 ms at a time, while eight goroutines handle requests that need it.
// It prints the nanoseconds that they have spent taking that lock.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

var (
	cacheMu  sync.Mutex
	tableMu  sync.RWMutex
	isRW     = len(os.Args) > 1
	waitedNs int64
	isDone   int32
)

//go:noinline
func refresh() {
	if isRW {
		tableMu.Lock()
		time.Sleep(40 * time.Millisecond)
		tableMu.Unlock()
		return
	}
	cacheMu.Lock()
	time.Sleep(40 * time.Millisecond)
	cacheMu.Unlock()
}

//go:noinline
func cacheGet() {
	start := time.Now()
	if isRW {
		tableMu.RLock()
		defer tableMu.RUnlock()
	} else {
		cacheMu.Lock()
		defer cacheMu.Unlock()
	}
	atomic.AddInt64(&waitedNs, int64(time.Since(start)))
}

// The goroutine's stack is deeper than the copy that prof takes of it.
//
//go:noinline
func handle(depth int) int {
	var room [64]int
	room[depth] = depth
	if depth == 0 {
		cacheGet()
		return 0
	}
	return handle(depth-1) + room[depth/2]
}

func main() {
	var workers sync.WaitGroup
	for i := 0; i < 8; i++ {
		workers.Add(1)
		go pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), func(context.Context) {
			for atomic.LoadInt32(&isDone) == 0 {
				handle(20)
				time.Sleep(8 * time.Millisecond)
			}
			workers.Done()
		})
	}
	pprof.Do(context.Background(), pprof.Labels("tenant", "globex"), func(context.Context) {
		for i := 0; i < 6; i++ {
			time.Sleep(100 * time.Millisecond)
			refresh()
		}
	})
	atomic.StoreInt32(&isDone, 1)
	workers.Wait()
	fmt.Println(waitedNs)
}
