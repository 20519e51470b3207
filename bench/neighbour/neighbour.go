package main

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	// seedVariable makes this program the neighbour.
	seedVariable = "AUTOTUNE_NEIGHBOUR_SEED"
	// The neighbour works and rests in turns, each for a time between these.
	shortestSpell, longestSpell = 300 * time.Millisecond, 4 * time.Second
)

// startNeighbour starts a process that ends when stop is called, or when this one ends.
func startNeighbour(ctx context.Context, seed int) (stop func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), seedVariable+"="+strconv.Itoa(seed)), os.Stderr
	leash, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error {
		leash.Close()
		return cmd.Wait()
	}, cmd.Start()
}

// beNeighbour loads some or all of the cores, and the memory, on and off. Odd seeds start busy.
func beNeighbour(seed uint64) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1) // one to watch the input
	const floatsEach = 4 << 20
	random, memory := rand.New(rand.NewPCG(seed, 0)), make([]float32, cores*floatsEach)
	for busy := seed%2 == 1; ; busy = !busy {
		ends := time.Now().Add(shortestSpell + time.Duration(random.Int64N(int64(longestSpell-shortestSpell))))
		var workers sync.WaitGroup
		for i := cores - 1 - random.IntN(cores); busy && i >= 0; i-- {
			workers.Go(func() { churn(memory[i*floatsEach:][:floatsEach], ends) })
		}
		time.Sleep(time.Until(ends))
		workers.Wait()
	}
}

func churn(memory []float32, until time.Time) {
	for time.Now().Before(until) {
		for i, x := range memory {
			memory[i] = x/2 + 1
		}
	}
}
