package schedule

// Knob is one choice in the schedule of a kernel.
type Knob int

// The knobs. A kernel offers only those that its structure gives a meaning.
const (
	BlockX Knob = iota
	BlockY
	BlockK
	ThreadX
	ThreadY
	ThreadK
	TileX
	TileY
	Vector
	Unroll
	SplitK
	StageX
	StageY
	Pad
	XOuter
	Keep
	Stream
	Prefetch
	Combine
	TensorCores
	WarpGroups
	Stagger
	MatrixScores
	WarpX
	Pipeline
	Halo
	GridStride
	Streams
	OneSweep
	Overlap
	Weave
	Bands
	Lockstep
	SkipMasked
	BlockLead
	Realign
	LaneK
	Near
	Sort
	Swathe
	TurnY
	Mix
	DotScores
	Always // no choice: the switch of an operand that exists only as its copy
	knobCount
)

// Config gives every knob a value. A switch is 0 or 1.
type Config [knobCount]int64

// The values of Combine.
const (
	CombineLaunch = iota
	CombineGrid
	CombineAtomic
)

// Description is what users see of a knob.
type Description struct {
	Name, Help string
	Min, Max   int64    // the legal values, beyond those that a space lists
	Switch     bool     // shown as on or off
	Labels     []string // shown in place of numbers
}

const maxBlock = 1 << 40

var descriptions = [knobCount]Description{
	BlockX:   {Name: "block_x", Min: 1, Max: maxBlock, Help: "elements along x for each block (CPU: task), rounded up to whole steps"},
	BlockY:   {Name: "block_y", Min: 1, Max: maxBlock, Help: "rows along y for each block (CPU: task), rounded up to whole steps"},
	BlockK:   {Name: "block_k", Min: 1, Max: maxBlock, Help: "elements of the reduced axis for each block; fewer than all splits the reduction"},
	ThreadX:  {Name: "thread_x", Min: 1, Max: 1 << 16, Help: "threads along x (CPU: SIMD lanes, over one or more vectors)"},
	ThreadY:  {Name: "thread_y", Min: 1, Max: 1 << 16, Help: "threads along y"},
	ThreadK:  {Name: "thread_k", Min: 1, Max: 64, Help: "threads that share the reduced axis"},
	TileX:    {Name: "tile_x", Min: 1, Max: 1 << 16, Help: "vectors along x in each thread's register tile"},
	TileY:    {Name: "tile_y", Min: 1, Max: 1 << 16, Help: "rows in each thread's register tile"},
	Vector:   {Name: "vector", Min: 1, Max: cacheLine, Help: "elements in one vector"},
	Unroll:   {Name: "unroll", Min: 1, Max: 1 << 16, Help: "copies of the innermost serial loop's body"},
	SplitK:   {Name: "split_k", Min: 1, Max: maxBlock, Help: "run of the reduced axis that is staged, or that all of a task's tiles finish, at a time"},
	StageX:   {Name: "stage_x", Max: 1, Switch: true, Help: "copy operands that vary along x to shared memory (CPU: packed panels)"},
	StageY:   {Name: "stage_y", Max: 1, Switch: true, Help: "copy operands that vary along y alone to shared memory (CPU: packed panels)"},
	Pad:      {Name: "pad", Max: 64, Help: "spare elements after each row of a shared tile, against bank conflicts"},
	XOuter:   {Name: "x_outer", Max: 1, Switch: true, Help: "walk a task's tiles column by column"},
	Keep:     {Name: "keep", Max: 1, Switch: true, Help: "keep values between the sweeps of a row or column, in registers (CPU: scratch)"},
	Stream:   {Name: "stream", Max: 1, Switch: true, Help: "store past the caches"},
	Prefetch: {Name: "prefetch", Max: 1 << 20, Help: "bytes to prefetch ahead of the loads, or 0; from 8192, only into the second-level cache. With a panel, an unpacked matrix, a run of keys or a batch of small products, any but 0 asks for the next"},
	Combine: {Name: "combine", Max: 2, Labels: []string{"launch", "grid", "atomic"},
		Help: "how a split reduction ends: in a second launch, in the last block to finish, or by atomic adds"},
	TensorCores:  {Name: "tensor_cores", Max: 1, Switch: true, Help: "multiply with mma.sync: 16-bit operands into f32 sums, bytes into i32, or f64"},
	WarpGroups:   {Name: "warp_groups", Max: 1, Switch: true, Help: "four warps multiply together with wgmma, which reads shared memory by itself"},
	Stagger:      {Name: "stagger", Max: 1, Switch: true, Help: "groups take turns: one multiplies while the other splits the next run, which comes through registers"},
	MatrixScores: {Name: "matrix_scores", Max: 1, Switch: true, Help: "work out the scores of a running softmax on the tensor cores"},
	WarpX:        {Name: "warp_x", Min: Fragment, Max: 256, Help: "columns that each warp or group has on the tensor cores; its rows follow from the block's tile"},
	Pipeline:     {Name: "pipeline", Min: 1, Max: 8, Help: "shared buffers for each operand that cp.async can copy; 1 copies through registers"},
	Halo:         {Name: "halo", Max: 1, Switch: true, Help: "copy a stencil's input, with its halo, to shared memory"},
	GridStride:   {Name: "grid_stride", Max: 1, Switch: true, Help: "a block's steps lie a whole grid apart, and not side by side"},
	Streams:      {Name: "streams", Max: 1, Switch: true, Help: "unrolled steps lie far apart, so that more cache misses are in flight"},
	OneSweep:     {Name: "online", Max: 1, Switch: true, Help: "find a row's maximum and its sum of exponentials in one sweep (CPU: a run at a time), unless the row is kept"},
	Overlap:      {Name: "overlap", Max: 1, Switch: true, Help: "make each row's last sweep while the next is reduced"},
	Weave:        {Name: "weave", Max: 1, Switch: true, Help: "prefetch from several pages in turn, so that more cache misses are in flight"},
	Near:         {Name: "near", Max: 1, Switch: true, Help: "a prefetch of 8192 bytes or more, or of a transpose's strips, goes on to the first-level cache"},
	Sort:         {Name: "sort", Max: 1, Switch: true, Help: "list the terms by bin first, so that each bin is stored once; needs all terms in one part"},
	Bands:        {Name: "bands", Max: 1, Switch: true, Help: "the rows of a tile lie far apart, so that each goes on through a run of memory of its own"},
	Lockstep:     {Name: "lockstep", Max: 1, Switch: true, Help: "all vectors of a step go through a long computation together, a part at a time"},
	SkipMasked:   {Name: "skip_masked", Max: 1, Switch: true, Help: "leave out the scores that a mask sets to minus infinity, or the terms that it sets to 0"},
	Realign:      {Name: "realign", Max: 1, Switch: true, Help: "load rows in aligned vectors; a stencil shifts neighbours and streamed results into place in registers"},
	LaneK:        {Name: "lane_k", Min: 1, Max: 4, Help: "terms that each lane multiplies in one instruction; split_k and block_k count such groups"},
	Swathe:       {Name: "swathe", Min: 1, Max: maxBlock, Help: "rows along y whose blocks go along x side by side, so that they share the second-level cache"},
	TurnY:        {Name: "turn_y", Max: 1, Switch: true, Help: "lay the rows of a shared tile side by side, so that a thread reads its own in vectors; not on tensor cores"},
	Mix:          {Name: "mix", Max: 1, Switch: true, Help: "with stream, every other row or task is stored plainly, so that half of the results stay in the caches"},
	DotScores:    {Name: "dot_scores", Max: 1, Switch: true, Help: "work out the scores of a few queries as dot products, so that the keys are not packed"},
	BlockLead:    {Name: "block_lead", Min: 1, Max: maxBlock, Help: "places along the outermost of several reduced axes for each block; fewer than all splits the reduction"},
}

// Describe says what k is called and does.
func (k Knob) Describe() Description { return descriptions[k] }

// neutral is the schedule that does nothing clever, and so is legal for any kernel of reasonable size.
var neutral = Config{
	BlockX: maxBlock, BlockY: 1, BlockK: maxBlock, BlockLead: maxBlock, ThreadX: 1, ThreadY: 1, ThreadK: 1,
	TileX: 1, TileY: 1, Vector: 1, Unroll: 1, SplitK: maxBlock, WarpX: Fragment, Pipeline: 1, LaneK: 1, Swathe: 1, Always: 1,
}
