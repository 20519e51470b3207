package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

//go:embed peer/*.py
var peerFiles embed.FS

// peer is the Python process that runs PyTorch. One that dies is started again for the next problem.
type peer struct {
	python, script, log string
	settings            arguments
	cmd                 *exec.Cmd // nil if it is not running
	requests            *json.Encoder
	replies             *json.Decoder
}

type arguments map[string]any

type reply struct {
	Failure, Version, Way string
	Error                 float64
	Seconds               []float64
	PageFaults            int `json:"page_faults"`
}

// newPeer expects peerFiles in folder.
func (o *options) newPeer(folder string, threads int) *peer {
	return &peer{
		python: o.python, script: filepath.Join(folder, "peer", "peer.py"), log: filepath.Join(o.out, "pytorch.log"),
		settings: arguments{"device": strings.ToLower(o.device), "threads": threads},
	}
}

// startTorch says which PyTorch there is, or why there is none.
func (b *bench) startTorch(ctx context.Context) string {
	if !slices.Contains(b.peers, eager) && !slices.Contains(b.peers, compiled) {
		return "not asked for"
	}
	p := b.newPeer(b.folder, b.machine.Info().Threads)
	version, err := "", os.CopyFS(b.folder, peerFiles)
	if err == nil {
		version, err = p.start(ctx)
	}
	if err != nil {
		p.stop()
		return fmt.Sprintf("not available, so it is left out (%v); -python names a Python that has it", err)
	}
	b.torch = p
	return version
}

func (p *peer) start(ctx context.Context) (version string, err error) {
	python, err := exec.LookPath(p.python)
	if err != nil {
		return "", err
	}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := exec.Command(python, p.script)
	cmd.Env, cmd.Stderr = peerEnvironment(python), log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	p.cmd, p.requests, p.replies = cmd, json.NewEncoder(in), json.NewDecoder(out)
	r, err := p.call(ctx, "start", p.settings)
	return r.Version, err
}

// peerEnvironment gives PyTorch its best conditions.
func peerEnvironment(python string) []string {
	folder, _ := filepath.Abs(filepath.Dir(python))
	unwanted := []string{"OPENBLAS_CORETYPE", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OMP_WAIT_POLICY", "CXX"}
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(unwanted, name)
	})
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("TORCHINDUCTOR_CACHE_DIR") == "" {
		env = append(env, "TORCHINDUCTOR_CACHE_DIR="+filepath.Join(cache, "autotune", "inductor"))
	}
	return append(env,
		// torch.compile needs the g++ that was installed with it.
		"PATH="+folder+string(os.PathListSeparator)+os.Getenv("PATH"),
		// Freed outputs stay mapped, so fresh ones take no page faults, and they get huge pages as ours do.
		"GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x1000000000:glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1",
		// Milliseconds that threads spin: from one call to the next, but not for long after a turn.
		"KMP_BLOCKTIME=10",
		// No pool of compilers to start in the background.
		"TORCHINDUCTOR_COMPILE_THREADS=1",
	)
}

func (p *peer) call(ctx context.Context, method string, args arguments) (r reply, err error) {
	if p.cmd == nil {
		return r, errors.New("PyTorch's process has ended")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	process := p.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	if err = p.requests.Encode(arguments{"method": method, "arguments": args}); err == nil {
		err = p.replies.Decode(&r)
	}
	if err != nil {
		p.stop()
		log, _ := os.ReadFile(p.log)
		return r, cmp.Or(ctx.Err(), fmt.Errorf("%s ended: %s", p.python, lastLine(string(log))))
	}
	if r.Failure != "" {
		first, _, _ := strings.Cut(r.Failure, "\n")
		return r, fmt.Errorf("%s (see %s)", first, p.log)
	}
	return r, nil
}

func (p *peer) stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// enterTorch gives PyTorch the winner's inputs and outputs, and enters the sides that agree with float64.
func (b *bench) enterTorch(ctx context.Context, r *race, result *row, binary *measure.Binary, inputs map[string]*tensor.Tensor) error {
	if b.torch.cmd == nil {
		if _, err := b.torch.start(ctx); err != nil {
			return err
		}
	}
	problem, err := b.saveProblem(ctx, result.Ours.graph, binary, inputs)
	if err != nil {
		return err
	}
	loaded, err := b.torch.call(ctx, "load", problem)
	if err != nil {
		b.torch.stop() // a fault may have spoiled its GPU context
		return fmt.Errorf("comparing with PyTorch: %w", err)
	}
	result.Ours.Time.Error = &loaded.Error
	var eagerErr, compileErr error
	if slices.Contains(b.peers, eager) {
		result.Eager, eagerErr = b.torch.enter(ctx, r, eager)
	}
	if slices.Contains(b.peers, compiled) {
		result.Compiled, compileErr = b.torch.enter(ctx, r, compiled)
	}
	return errors.Join(eagerErr, compileErr)
}

func (p *peer) enter(ctx context.Context, r *race, name string) (*side, error) {
	prepared, err := p.call(ctx, "prepare", arguments{"side": name})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := &side{Way: prepared.Way, Error: &prepared.Error}
	s.sample = func(ctx context.Context, count int) ([]float64, error) {
		sampled, err := p.call(ctx, "sample", arguments{"side": name, "count": count})
		s.PageFaults += sampled.PageFaults
		return sampled.Seconds, err
	}
	r.sides = append(r.sides, s)
	return s, nil
}

// saveProblem writes the inputs, and what the binary makes of them, to files.
func (b *bench) saveProblem(ctx context.Context, g *graph.Graph, binary *measure.Binary, byName map[string]*tensor.Tensor) (arguments, error) {
	var (
		copies          []*tensor.Tensor
		inputs, outputs []arguments
		failure         error
	)
	save := func(t *tensor.Tensor) arguments {
		file := filepath.Join(b.folder, fmt.Sprintf("%d.npy", len(inputs)+len(outputs)))
		failure = cmp.Or(failure, t.Save(file))
		return arguments{"file": file, "type": t.Type.String()}
	}
	for _, v := range g.Inputs() {
		t := byName[v.Name()]
		if copies = append(copies, t.Clone()); v.IsScalar() {
			inputs = append(inputs, arguments{"scalar": t.Float(0)})
		} else {
			inputs = append(inputs, save(t))
		}
	}
	kernel, err := b.machine.Load(ctx, g, binary)
	if err != nil {
		return nil, err
	}
	defer kernel.Close()
	results, err := kernel.Run(ctx, copies)
	for _, t := range results {
		outputs = append(outputs, save(t))
	}
	return arguments{"workload": g.Name(), "inputs": inputs, "outputs": outputs}, cmp.Or(err, failure)
}
