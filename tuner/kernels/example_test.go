package kernels_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/autotune/autotune/tuner/kernels"
)

func ExampleTune() {
	dir, err := os.MkdirTemp("", "kernels")
	if err != nil {
		log.Fatal(err)
	}
	options := kernels.Options{Device: "cpu", Set: map[string]string{"n": "1000"}}
	config, err := kernels.Tune(context.Background(), "saxpy", dir, kernels.TuneOptions{Options: options, Trials: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	winner := config.Kernels[0]
	fmt.Println(winner.Workload, winner.Settings(), winner.Low <= winner.Median && winner.Median <= winner.High)
	// Output: saxpy n=1000,dtype=f32 true
}

func ExampleKernel_Call() {
	ctx := context.Background()
	config, err := kernels.ReadConfig("testdata/schedules.json")
	if err != nil {
		log.Fatal(err)
	}
	saxpy, err := kernels.Load(ctx, config, "saxpy", kernels.Options{Set: map[string]string{"n": "3"}})
	if err != nil {
		log.Fatal(err)
	}
	defer saxpy.Close()

	outputs, err := saxpy.Call(ctx, kernels.Tensors{
		"a": kernels.Scalar[float32](10),
		"x": kernels.Of([]float32{1, 2, 3}),
		"y": kernels.Of([]float32{0.5, 0.5, 0.5}),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(kernels.Values[float32](outputs["z"]))
	// Output: [10.5 20.5 30.5]
}

// The config has one size of rowsum, so Load needs none.
func ExampleLoad() {
	ctx := context.Background()
	config, err := kernels.ReadConfig("testdata")
	if err != nil {
		log.Fatal(err)
	}
	rowsum, err := kernels.Load(ctx, config, "rowsum", kernels.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer rowsum.Close()

	values := []float32{1, 2, 3, 4, 5, 6}
	if outputs, err := rowsum.Call(ctx, kernels.Tensors{"x": kernels.Of(values, 2, 3)}); err == nil {
		fmt.Println(rowsum.Tuned, kernels.Values[int32](outputs["y"]))
	}
	_, err = rowsum.Call(ctx, kernels.Tensors{"x": kernels.Of(values, 3, 2)})
	fmt.Println(err)
	// Output:
	// true [6 15]
	// input x is f32[3, 2], and this kernel needs f32[2, 3]
}
