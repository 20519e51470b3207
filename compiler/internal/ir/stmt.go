package ir

// Module is a whole program: Body runs on the host, and starts kernels.
type Module struct {
	Name   string
	Params []Param
	Body   []Stmt
}

// Param is an argument of a Module: a Global buffer or a scalar.
type Param struct {
	Buffer *Buffer
	Var    *Var
}

// Stmt is one of the statement types of this file or an Intrinsic, by pointer.
type Stmt interface{ stmt() }

// LoopKind says how the iterations of a loop run.
type LoopKind uint8

// The kinds of loop. On the CPU a block loop hands out tasks.
const (
	Serial LoopKind = iota
	Unrolled
	Vector
	BlockLoop
	ThreadLoop
	LaneLoop
)

// Parallel reports whether the iterations run on different blocks or threads.
func (k LoopKind) Parallel() bool { return k >= BlockLoop }

// Axis is a hardware axis.
type Axis uint8

// The hardware axes. On the CPU, BlockX numbers the tasks and the rest are unused.
const (
	NoAxis Axis = iota
	BlockX
	BlockY
	BlockZ
	ThreadX
	ThreadY
	ThreadZ
)

var hardware = func() (vars [ThreadZ + 1]*Var) {
	// Made outermost first, so that sums of indices print in that order.
	for _, a := range []Axis{BlockZ, BlockY, BlockX, ThreadZ, ThreadY, ThreadX} {
		vars[a] = NewVar(a.String(), IndexType)
		vars[a].Axis = a
	}
	return vars
}()

func (a Axis) String() string { return [...]string{"", "bx", "by", "bz", "tx", "ty", "tz"}[a] }

// Var is the hardware index along a.
func (a Axis) Var() *Var { return hardware[a] }

// IsThread reports whether a runs across the threads of a block.
func (a Axis) IsThread() bool { return a >= ThreadX }

// For runs Body with Var from Start up to Start+Extent, both evaluated once.
// Axis is the hardware axis of a parallel loop, once asked for or named.
type For struct {
	Var           *Var
	Start, Extent *Expr
	Kind          LoopKind
	Axis          Axis
	Body          []Stmt
}

// If runs one of its arms.
type If struct {
	Cond       *Expr
	Then, Else []Stmt
}

// Block is a nested scope. Producer, if set, names the tensor that it computes.
type Block struct {
	Producer string
	Body     []Stmt
}

// Let binds Var for the rest of the statement list.
type Let struct {
	Var   *Var
	Value *Expr
}

// Alloc makes an uninitialised buffer, which lives until its Free or the end of
// the statement list. Offset is the byte position of a Shared buffer in its
// launch's shared memory, once that is laid out.
type Alloc struct {
	Buffer *Buffer
	Offset int64
}

// Free ends a buffer's life early.
type Free struct{ Buffer *Buffer }

// Store writes Value, whose type is the one that a load of To has.
type Store struct {
	To    Access
	Value *Expr

	// Exclusive is the schedule's word that no two threads store one element here
	// with no read between, and that no other thread reads it if it is Global.
	Exclusive bool
	// Streaming asks the CPU to bypass its caches. The access is aligned to its size, or else scattered, and then does not.
	Streaming bool
}

// AtomicAdd adds the scalar Value to To in one step. Old, if set, is bound to
// the earlier value for the rest of the statement list.
type AtomicAdd struct {
	To    Access
	Value *Expr
	Old   *Var
}

// Barrier waits for all threads of the block, and orders their memory accesses.
type Barrier struct{}

// Fence makes this thread's earlier global stores visible to all blocks before its later ones.
type Fence struct{}

// Shuffle binds Var to the Value of the thread of this warp whose lane is this
// one's XOR Xor. Warps are runs of 32 threads, counted with x fastest; all
// threads that the warp has take part, and the partner exists.
type Shuffle struct {
	Var   *Var
	Value *Expr
	Xor   int
}

// Collective combines values across the parallel loops whose variables are Over.
// After a reduction only some threads hold the result; a broadcast hands it to all.
type Collective struct {
	Over  []*Var
	Parts []Part
}

// Part is one value of a Collective. Fold is Add, Min or Max, or zero in every
// part of a broadcast. To is a Private element.
type Part struct {
	To    Access
	Value *Expr
	Fold  Op
}

// Prefetch hints that From is read soon. It may lie outside its buffer.
type Prefetch struct {
	From Access
	Far  bool // it is wanted only in the second-level cache
}

// Call runs a host function that may read and write Buffers.
type Call struct {
	Name    string
	Buffers []*Buffer
	Args    []*Expr
}

// Launch runs Body, one thread's program, on a grid of blocks. Its extents are
// in x, y, z order, and with a zero among them nothing runs.
type Launch struct {
	Name        string
	Grid, Block [3]*Expr
	SharedBytes int64
	Narrow      bool // every index fits in 32 bits
	Body        []Stmt
}

// Extent is the number of blocks or threads along a.
func (l *Launch) Extent(a Axis) *Expr {
	if a.IsThread() {
		return l.Block[a-ThreadX]
	}
	return l.Grid[a-BlockX]
}

func (*For) stmt()        {}
func (*If) stmt()         {}
func (*Block) stmt()      {}
func (*Let) stmt()        {}
func (*Alloc) stmt()      {}
func (*Free) stmt()       {}
func (*Store) stmt()      {}
func (*AtomicAdd) stmt()  {}
func (*Barrier) stmt()    {}
func (*Fence) stmt()      {}
func (*Shuffle) stmt()    {}
func (*Collective) stmt() {}
func (*Prefetch) stmt()   {}
func (*Call) stmt()       {}
func (*Launch) stmt()     {}
