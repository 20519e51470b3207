package report

import "github.com/autotune/autotune/store"

// Keeps reports whether the selection picks a problem on a device.
func (s Selection) Keeps(p store.Problem, e store.Environment) bool {
	return s.keeps(store.Study{Problem: p, Environment: e})
}
