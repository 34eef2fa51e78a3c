// Go runs on small stacks of its own, preempts with SIGURG and turns SIGSEGV into a panic. With cgo it is linked
// dynamically, so it loads the hooks.
package main

// static long triangle(long n) { volatile long sum = 0; while (n) sum += n--; return sum; }
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func dereference(pointer *int) (message interface{}) {
	defer func() { message = recover() }()
	return *pointer
}

func main() {
	// Only a signal gets the collector past this loop.
	go func() {
		for {
		}
	}()
	results := make([]int, 64)
	var group sync.WaitGroup
	for at := range results {
		group.Add(1)
		go func(at int) {
			defer group.Done()
			results[at] = fibonacci(24+at%8) + int(C.triangle(C.long(at*10000)))
		}(at)
	}
	runtime.GC()
	group.Wait()
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(results, dereference(nil), string(output), err)
	os.Exit(8)
}
