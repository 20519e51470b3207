// Lower answers one request with the compiler that it was built with. Bisect copies this file
// into each commit of autotune that it tries, so it may use only what all of them export.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

func main() {
	var answer struct {
		Program *compiler.Program
		Illegal *compiler.IllegalError
	}
	var err error
	if answer.Program, err = lower(); err == nil || errors.As(err, &answer.Illegal) {
		err = json.NewEncoder(os.Stdout).Encode(answer)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func lower() (*compiler.Program, error) {
	var request struct {
		Origin   string
		Set      map[string]string
		Target   compiler.Target
		Schedule space.Schedule
	}
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return nil, err
	}
	g, err := workloads.Load(context.Background(), request.Origin, request.Set)
	if err != nil {
		return nil, err
	}
	c, err := compiler.New(g, compiler.Options{Target: request.Target})
	if err != nil {
		return nil, err
	}
	return c.Lower(request.Schedule)
}
