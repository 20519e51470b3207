package measure

import (
	"context"

	"github.com/autotune/autotune/measure/internal/rig"
)

// Reload is Hold without the check, for a binary that has passed one. It may be that of
// another graph with the same arguments, so that both are timed on the same tensors.
func (s *Session) Reload(ctx context.Context, b *Binary) (*Held, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.load(b, func(h *Held) error { return h.runOnce(ctx) })
}

func (h *Held) runOnce(ctx context.Context) (err error) {
	s := h.session
	if h.instance, err = s.rig.Instantiate(h.module, rig.Sizes(s.graph)); err != nil {
		return err
	}
	if h.timed, err = h.instance.Bind(s.cases[0].arguments); err != nil {
		return err
	}
	return s.device.taking(ctx, 1, func() error {
		h.runTime, err = s.rig.Run(ctx, h.timed, s.callLimit())
		return err
	})
}
