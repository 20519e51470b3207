package compiler

// multiprocessors gives the warps and the blocks that one can hold, where that is not 64 and 32.
var multiprocessors = map[string]struct{ warps, blocks int64 }{
	"sm_75": {32, 16}, "sm_86": {48, 16}, "sm_87": {48, 16}, "sm_89": {48, 24}, "sm_120": {48, 24}, "sm_121": {48, 24},
}

// Occupancy is the share of a CUDA multiprocessor's warps that blocks of this shape
// can fill. It is worked out from the target's limits, and is no measurement.
func (t Target) Occupancy(threads, registersPerThread, sharedBytes int64) float64 {
	const (
		warpThreads, registerFile, registerUnit, schedulers = 32, 64 << 10, 256, 4
		reservedBytes                                       = 1 << 10 // of shared memory, for each block
	)
	limit, known := multiprocessors[t.Arch]
	if !known {
		limit.warps, limit.blocks = 64, 32
	}
	warps := (max(threads, 1) + warpThreads - 1) / warpThreads
	warpRegisters := (max(registersPerThread, 1)*warpThreads + registerUnit - 1) / registerUnit * registerUnit
	blocks := min(limit.blocks, limit.warps/warps, registerFile/schedulers/warpRegisters*schedulers/warps,
		(t.MaxSharedBytes+reservedBytes)/(sharedBytes+reservedBytes))
	return float64(blocks*warps) / float64(limit.warps)
}
