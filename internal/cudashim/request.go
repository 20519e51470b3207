package cudashim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

// request is a job as host/runtime.h reads it: the parameters' bytes, then the launches.
type request struct {
	job     Job
	lengths []int // of each parameter
	encoded []byte
}

func appendInts(data []byte, values ...int64) []byte {
	for _, n := range values {
		data = binary.LittleEndian.AppendUint64(data, uint64(n))
	}
	return data
}

func newRequest(job Job, firstKernel int) (*request, error) {
	p := job.Program
	launches, err := p.Plan(job.Sizes)
	if err != nil {
		return nil, err
	}
	r := &request{job: job, encoded: appendInts(nil, int64(len(p.Params)))}
	for _, param := range p.Params {
		data, err := job.initial(param)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", param.Role, param.Name, err)
		}
		scalar := int64(1)
		if isTensor(param) {
			scalar = 0
		}
		r.lengths = append(r.lengths, len(data))
		r.encoded = append(appendInts(r.encoded, scalar, int64(len(data))), data...)
	}
	r.encoded = appendInts(r.encoded, int64(len(launches)))
	for _, l := range launches {
		r.addLaunch(l, firstKernel+slices.IndexFunc(p.Kernels, func(k compiler.Kernel) bool { return k.Name == l.Kernel.Name }))
	}
	return r, nil
}

func (r *request) addLaunch(l compiler.Launch, kernel int) {
	words := slices.Concat([]int64{int64(kernel)}, l.Grid[:], l.Block[:], []int64{int64(len(l.Counters))})
	for _, param := range slices.Sorted(maps.Keys(l.Counters)) {
		words = append(words, int64(param), l.Counters[param])
	}
	words = append(words, int64(len(l.Kernel.Args)))
	for _, param := range l.Kernel.Args {
		words = append(words, int64(param))
	}
	r.encoded = appendInts(r.encoded, words...)
}

func isTensor(p compiler.Param) bool {
	return p.Role == compiler.RoleInput || p.Role == compiler.RoleOutput || p.Role == compiler.RoleScratch
}

// initial is what a parameter holds when the call starts.
func (job Job) initial(p compiler.Param) ([]byte, error) {
	switch p.Role {
	case compiler.RoleKey:
		return appendInts(nil, job.Key), nil
	case compiler.RoleOffset:
		return appendInts(nil, job.Offset), nil
	case compiler.RoleCounter:
		return appendInts(nil, 0), nil
	case compiler.RoleSize:
		size, err := compiler.Extent{Size: p.Name}.Eval(job.Sizes)
		return appendInts(nil, size), err
	}
	elements, err := p.Elements.Eval(job.Sizes)
	if err != nil {
		return nil, err
	}
	if p.Role == compiler.RoleOutput || p.Role == compiler.RoleScratch {
		fresh := tensor.New(p.Type, elements)
		if !p.Zeroed {
			verify.Poison(fresh)
		}
		return fresh.Data, nil
	}
	if p.Position >= len(job.Inputs) {
		return nil, fmt.Errorf("the job has only %d inputs", len(job.Inputs))
	}
	input := job.Inputs[p.Position]
	if p.Role == compiler.RoleScalar {
		return input.As(p.Type.Computed(), nil).Data, nil
	}
	if want := elements * int64(p.Type.Bytes()); input.Type != p.Type || int64(len(input.Data)) != want {
		return nil, fmt.Errorf("the program takes %d bytes of %s, and the job has %d of %s", want, p.Type, len(input.Data), input.Type)
	}
	return input.Data, nil
}

// outputs finds the results among the parameters' final bytes.
func (r *request) outputs(answer []byte) ([]*tensor.Tensor, error) {
	inputs, outputs := map[int][]byte{}, map[int][]byte{}
	for i, p := range r.job.Program.Params {
		if len(answer) < r.lengths[i] {
			return nil, fmt.Errorf("the run ended before it gave back %s", p.Name)
		}
		data := bytes.Clone(answer[:r.lengths[i]])
		answer = answer[len(data):]
		switch {
		case p.Role == compiler.RoleOutput:
			outputs[p.Position] = data
		case p.Role == compiler.RoleInput && !p.Written && !bytes.Equal(data, r.job.Inputs[p.Position].Data):
			return nil, fmt.Errorf("the program changed its input %s", p.Name)
		case p.Role == compiler.RoleInput:
			inputs[p.Position] = data
		case p.Zeroed && bytes.Count(data, []byte{0}) != len(data):
			return nil, fmt.Errorf("the program did not leave its workspace %s cleared", p.Name)
		}
	}
	results := make([]*tensor.Tensor, len(r.job.Outputs))
	for i, layout := range r.job.Outputs {
		result := *layout
		result.Data = outputs[i]
		if input, ok := r.job.Aliases[i]; ok {
			result.Data = inputs[input]
		}
		if len(result.Data) != len(layout.Data) {
			return nil, fmt.Errorf("output %d has %d bytes, and the job expects %d", i, len(result.Data), len(layout.Data))
		}
		results[i] = &result
	}
	return results, nil
}
