// Bench tunes each built-in workload with the autotune command, and then times the
// winner in turns with plain C loops, eager PyTorch, torch.compile, and probes of the
// machine's limits. It prints Markdown tables as it goes, and judges the project's targets.
//
// Nothing is timed before it is verified: C and CUDA code by package measure, and
// PyTorch by the process in peer/, which also compares every side with float64.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/autotune/autotune/measure"
)

type options struct {
	autotune, python, device, suite, graphs, set, db, out string
	workloads, peers                                      []string
	threads                                               []int
	budget, awkwardBudget, limit                          time.Duration
	trials                                                int
	awkward, precompile                                   bool
}

var errIncomplete = errors.New("some measurements failed: they are listed under the tables")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o, err := parseOptions(os.Args[1:])
	if err == nil {
		err = run(ctx, o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		if errors.Is(err, errIncomplete) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

func parseOptions(args []string) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("bench", flag.ExitOnError)
	self, _ := os.Executable()
	flags.StringVar(&o.autotune, "autotune", filepath.Join(filepath.Dir(self), "autotune"), "the autotune `command`")
	flags.StringVar(&o.python, "python", "python3", "a Python `command` that has PyTorch")
	flags.StringVar(&o.device, "device", "cpu", "cpu, cuda or cuda:N")
	flags.StringVar(&o.suite, "suite", "cpu", "the sizes and targets: cpu or gpu")
	flags.StringVar(&o.graphs, "graphs", "", "a `folder` of workload files to time in place of the built-ins, such as bench/graphs")
	flags.StringVar(&o.set, "set", "", "other sizes and types, as in rows=512,cols=768")
	flags.StringVar(&o.out, "out", "results/bench", "the `folder` for bench.md, bench.json and PyTorch's log")
	flags.StringVar(&o.db, "db", "", "the database; tuning goes on from what it holds (default autotune.db in -out)")
	flags.DurationVar(&o.budget, "budget", 0, "tuning time for each workload and thread count (default 2m, or none with -trials)")
	flags.IntVar(&o.trials, "trials", 0, "total trials for each problem; 1 times the database's winners and tunes no more")
	flags.BoolVar(&o.awkward, "awkward", true, "compare awkward sizes with round ones")
	flags.DurationVar(&o.awkwardBudget, "awkward-budget", 0, "tuning time for each size of that comparison (default a third of -budget)")
	flags.DurationVar(&o.limit, "limit", 0, "stop after this long, and give no workload over a third of it")
	flags.BoolVar(&o.precompile, "precompile", false, "only fill the cache of torch.compile, on several cores; it times nothing")
	names := flags.String("workloads", "", "only these, as in softmax,matmul")
	peers := flags.String("peers", "plain,eager,compile", "what to compare with")
	threads := flags.String("threads", "1,0", "thread counts on the CPU; 0 is all cores")
	_ = flags.Parse(args) // it exits on an error
	o.workloads, o.peers = splitList(*names), splitList(*peers)
	for _, text := range splitList(*threads) {
		count, err := strconv.Atoi(text)
		if err != nil || count < 0 {
			return nil, fmt.Errorf("-threads: %q is not a count", text)
		}
		if count == 0 || o.device != "cpu" {
			count = runtime.GOMAXPROCS(0)
		}
		if !slices.Contains(o.threads, count) {
			o.threads = append(o.threads, count)
		}
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: name workloads with -workloads", flags.Arg(0))
	}
	return o, o.complete()
}

func (o *options) complete() error {
	for _, name := range o.peers {
		if name != plain && name != eager && name != compiled {
			return fmt.Errorf("-peers: %q is not plain, eager or compile", name)
		}
	}
	switch {
	case o.suite != "cpu" && o.suite != "gpu":
		return fmt.Errorf("-suite: %q is not cpu or gpu", o.suite)
	case len(o.threads) == 0:
		return errors.New("-threads needs at least one count")
	case min(o.budget, o.awkwardBudget, o.limit) < 0 || o.trials < 0:
		return errors.New("times and -trials cannot be negative")
	}
	if o.budget == 0 && o.trials == 0 {
		o.budget = 2 * time.Minute
	}
	if o.awkwardBudget == 0 {
		o.awkwardBudget = o.budget / 3
	}
	if o.db == "" {
		o.db = filepath.Join(o.out, "autotune.db")
	}
	if _, err := exec.LookPath(o.autotune); err != nil {
		return fmt.Errorf("%w: `make build` builds it, and -autotune names it", err)
	}
	return nil
}

func run(ctx context.Context, o *options) error {
	tasks, err := plan(ctx, o)
	if err != nil {
		return err
	}
	if o.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.limit)
		defer cancel()
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	if o.precompile {
		return precompile(ctx, o, tasks)
	}
	page, err := os.Create(filepath.Join(o.out, "bench.md"))
	if err != nil {
		return err
	}
	defer page.Close()
	r := &record{page: io.MultiWriter(os.Stdout, page), path: filepath.Join(o.out, "bench.json"), Arguments: os.Args[1:]}
	for _, threads := range o.threads {
		if err := runSection(ctx, o, threads, tasks, r); err != nil {
			return err
		}
	}
	fmt.Printf("\nThe tables are in %s, and every sample in %s.\n", page.Name(), r.path)
	if slices.ContainsFunc(r.Sections, func(s *section) bool { return len(s.Failures) > 0 }) {
		return errIncomplete
	}
	return nil
}

// runSection measures every task with one thread count. A failed task does not stop the others.
func runSection(ctx context.Context, o *options, threads int, tasks []task, r *record) error {
	b, err := openBench(ctx, o, threads)
	if err != nil {
		return err
	}
	defer b.close()
	s := &section{Device: b.machine.Info(), Suite: o.suite, PyTorch: b.startTorch(ctx)}
	if o.graphs != "" {
		s.Suite = "graphs"
	}
	r.Sections = append(r.Sections, s)
	if s.Limits, err = b.measureLimits(ctx); err != nil {
		s.Failures = append(s.Failures, "the machine's limits: "+err.Error())
	}
	r.printHeading(s, o)
	for _, t := range tasks {
		row, err := b.measureTask(ctx, t)
		if s.Rows = append(s.Rows, row); err != nil {
			s.Failures = append(s.Failures, row.label()+": "+err.Error())
		}
		r.printRow(timeColumns, row)
		if err := r.save(); err != nil {
			return err
		}
	}
	s.Verdicts = judge(s)
	r.printEnding(s)
	return r.save()
}

// bench is a device with one thread count, and all that is timed on it.
type bench struct {
	*options
	machine *measure.Device
	unlock  func()
	// folder holds the tensors that go to PyTorch and, as this process has the device's lock, the tuner's.
	folder string
	torch  *peer // nil without PyTorch
}

func openBench(ctx context.Context, o *options, threads int) (b *bench, err error) {
	b = &bench{options: o}
	notify := func(message string) { fmt.Fprintln(os.Stderr, message) }
	if b.machine, err = measure.Open(ctx, measure.Options{Device: o.device, Threads: threads, Notify: notify}); err != nil {
		return nil, err
	}
	if b.unlock, err = b.machine.Lock(ctx); err == nil {
		b.folder, err = os.MkdirTemp("", "autotune-bench-")
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bench) close() {
	if b.torch != nil {
		b.torch.stop()
	}
	if b.unlock != nil {
		b.unlock()
	}
	b.machine.Close()
	_ = os.RemoveAll(b.folder)
}

func (b *bench) onGPU() bool { return b.machine.Info().Target.IsCUDA() }
