package compiler

import "testing"

func TestTrafficShowsScatteredLoadsAndBankConflicts(t *testing.T) {
	c := compilerFor(t, builtin(t, "transpose", map[string]string{"rows": "256", "cols": "256"}), "cuda:sm_90")
	const tile = "vector=1,thread_x=32,thread_y=32,tile_y=1,block_x=32,block_y=32,"
	if got := must(c.Traffic(parseSchedule(tile + "stage_x=off"))); got.LoadCoalescing != 0.125 || got.StoreCoalescing != 1 {
		t.Errorf("without a tile, each load should use one word of a sector: %+v", got)
	}
	if got := must(c.Traffic(parseSchedule(tile + "stage_x=on,pad=0"))); got.LoadCoalescing != 1 || got.BankConflicts != 32*7 {
		t.Errorf("without padding, each warp should write a sector's 8 words to one bank: %+v", got)
	}
	if got := must(c.Traffic(parseSchedule(tile + "stage_x=on,pad=1"))); got.BankConflicts != 0 {
		t.Errorf("with padding: %+v", got)
	}
}

func TestOccupancyIsLimitedByTheScarcestResource(t *testing.T) {
	h100 := must(ParseTarget("cuda:sm_90"))
	for shape, want := range map[[3]int64]float64{
		{256, 32, 0}: 1, {32, 16, 0}: 0.5, {256, 128, 0}: 0.25, {256, 32, 100 << 10}: 0.25, {768, 16, 0}: 0.75,
	} {
		if got := h100.Occupancy(shape[0], shape[1], shape[2]); got != want {
			t.Errorf("threads, registers and shared bytes %v: %v, want %v", shape, got, want)
		}
	}
}
