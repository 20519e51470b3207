package measure

import (
	"errors"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/native"
)

var errKilled = backend.Unavailablef("the worker was killed: the machine is short of memory")

// twiceIfKilled does work again if its worker was killed from outside, as the system does to any
// process when memory runs out. Only a second kill, with memory to spare, is the binary's doing.
func twiceIfKilled[T any](s *Session, work func() (T, error)) (T, error) {
	result, err := work()
	if errors.Is(err, errKilled) {
		s.killedBefore = true
		result, err = work()
		s.killedBefore = false
	}
	return result, err
}

func (s *Session) excuses(fault *backend.Fault) bool {
	return fault.Kind == backend.Killed && (!s.killedBefore || native.MemoryIsShort())
}
