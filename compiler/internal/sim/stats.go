package sim

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	sectorBytes = 32
	bankBytes   = 4
	banks       = 32
)

// Stats counts what a run did. Memory traffic is counted for CUDA alone.
type Stats struct {
	Launches, Barriers        int64
	GlobalLoads, GlobalStores Traffic // an atomic addition counts as a store
	SharedRequests            int64
	BankConflicts             int64 // the extra passes that shared requests need
}

// Traffic describes requests to global memory, each one warp's share of one access.
type Traffic struct {
	Requests   int64
	Sectors    int64 // of 32 bytes, touched
	MinSectors int64 // that would hold the same bytes, were they neighbours
}

// Efficiency is 1 if every request is coalesced, and falls towards 0 as they scatter.
func (t Traffic) Efficiency() float64 {
	if t.Sectors == 0 {
		return 1
	}
	return float64(t.MinSectors) / float64(t.Sectors)
}

func (s *site) count(active, positions []int64) {
	stats, size := &s.vm.stats, int64(s.lanes*s.Type.Bytes())
	var space, lanes [warpSize]int64
	for len(active) > 0 {
		n, addresses := nextWarp(active), space[:0]
		for i := range n {
			if p := positions[i*s.lanes]; p != masked {
				lanes[len(addresses)] = active[i] % warpSize
				addresses = append(addresses, s.address(p))
			}
		}
		active, positions = active[n:], positions[n*s.lanes:]
		switch {
		case len(addresses) == 0:
		case s.buffer.Memory == ir.Shared:
			stats.SharedRequests++
			stats.BankConflicts += bankConflicts(addresses, lanes[:], size)
		case s.action == reads:
			stats.GlobalLoads.add(addresses, size)
		default:
			stats.GlobalStores.add(addresses, size)
		}
	}
}

func (t *Traffic) add(addresses []int64, size int64) {
	if !slices.IsSorted(addresses) {
		slices.Sort(addresses)
	}
	bytes, previous := int64(0), int64(-sectorBytes)
	for _, address := range addresses {
		if address != previous {
			bytes += size
		}
		if address/sectorBytes != previous/sectorBytes {
			t.Sectors++
		}
		previous = address
	}
	t.Requests++
	t.MinSectors += (bytes + sectorBytes - 1) / sectorBytes
}

// bankConflicts serves a warp in groups of lanes that, if none is idle, ask for 128 bytes in all.
// In one pass each bank gives one word, to any number of threads.
func bankConflicts(addresses, lanes []int64, size int64) (extra int64) {
	perGroup := banks * bankBytes / max(size, bankBytes)
	for first, end := 0, 0; first < len(addresses); first = end {
		for end < len(addresses) && lanes[end]/perGroup == lanes[first]/perGroup {
			end++
		}
		group := addresses[first:end]
		if slices.Max(group)/bankBytes-slices.Min(group)/bankBytes < banks {
			continue
		}
		slices.Sort(group)
		var words [banks]int64
		for i, address := range group {
			if i == 0 || address/bankBytes != group[i-1]/bankBytes {
				words[address/bankBytes%banks]++
			}
		}
		extra += slices.Max(words[:]) - 1
	}
	return extra
}
