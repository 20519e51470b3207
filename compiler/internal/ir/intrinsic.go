package ir

// Instruction says what an Intrinsic does.
type Instruction uint8

// The instructions, with their operands. A matrix instruction is run by whole warps,
// and its fragments are Private elements laid out as the PTX manual says.
const (
	// CopyAsync (shared, global) starts a copy of 4, 8 or 16 bytes, or of zeros where the source's scalar Mask is false.
	// No pass orders it: the schedule awaits it, and puts a barrier between that and other threads' accesses.
	CopyAsync Instruction = iota + 1
	// CommitCopies closes a group of the copies that the thread has started since the last group.
	CommitCopies
	// AwaitCopies waits for all of the thread's groups but the latest Pending.
	AwaitCopies
	// LoadMatrices (8 private, 8 shared) is ldmatrix.x4: lane l names row l%8 of matrix l/8, of 16-bit floats.
	// Here and in the products, two bytes that are neighbours along the reduced axis may stand for each such float. Their sums are i32.
	LoadMatrices
	// LoadTransposed is LoadMatrices with each matrix transposed.
	LoadTransposed
	// MultiplyMatrices (4 f32 sums, 8 of A, 4 of B) is mma.m16n8k16: it adds A times B to the sums.
	// An f32 operand is split in halves that the tensor cores can take. If both are f32, or all three f64, they may be half as deep.
	MultiplyMatrices
	// StartProducts (N/2 f32 sums, A, B) is wgmma on sm_90: four neighbouring warps start adding A times B to their sums.
	// A names the first row of one tile and B that of N/TileSide tiles. Until it is awaited, all three are in use.
	StartProducts
	// AwaitProducts waits for all that the thread has started but the latest Pending.
	AwaitProducts
	// PublishTiles lets StartProducts see, after the next barrier, what the thread has stored and awaited.
	PublishTiles
	// ShareInRow (4 private, 1 private) gathers an f32 from the four lanes that hold a row of a fragment. Lane l gets that of l^i at i.
	ShareInRow
	// SplitHalves (8 private, 4 private) gives the high TF32 halves of four f32 numbers, and then the low ones, for StartHalves.
	SplitHalves
	// StartHalves (N/2 f32 products, depth/2 private of A, B) is wgmma for f32: four warps start making A times B. A is read at once.
	// For each HalvesDepth, B has N rows of high halves and then N of low ones. Of every eight in a row, the even ones come first.
	StartHalves
	// FinishHalves (N/2 f32 sums, N/2 f32 products) waits for all that the thread has started, and adds the products to the sums.
	FinishHalves
	// SwapLanes (1 private, 1 private) gives lane l of a whole warp the value of lane l^Xor.
	SwapLanes
	// SplitWeights (16 private 16-bit, 8 private f32) gives the high halves of a square of A, and then the low ones.
	// Both have the sign of their number and are 0 only if it is, so they pass on an infinity as it would. In f16, it must not be negative.
	SplitWeights
	// StartWeighing (N/2 f32 sums, 64 private, B) is StartProducts with four such squares for A. They are in use until it is awaited.
	StartWeighing
	// FinishProducts (f32 sums) waits for all that the thread has started, so that arithmetic may use the sums.
	FinishProducts
)

const (
	// TileSide is the rows, and the 16-bit elements in a row, of a tile in a Swizzled buffer.
	TileSide = 64
	// HalvesDepth is the f32 elements in such a row.
	HalvesDepth = 32
	// SwizzleAlignment is the bytes after which the pattern repeats.
	SwizzleAlignment = 1024
)

// Swizzle shuffles the 16-byte pieces of each row of a tile, so that those of a column lie in different banks.
func Swizzle(byteOffset int64) int64 { return byteOffset ^ byteOffset/128%8*16 }

// Awaits reports whether the instruction takes a count in place of operands.
func (i Instruction) Awaits() bool { return i == AwaitCopies || i == AwaitProducts }

// Instructions gives the name of each instruction.
var Instructions = map[Instruction]string{
	CopyAsync: "copy_async", CommitCopies: "commit_copies", AwaitCopies: "await_copies",
	LoadMatrices: "load_matrices", LoadTransposed: "load_transposed", MultiplyMatrices: "multiply_matrices",
	StartProducts: "start_products", AwaitProducts: "await_products", PublishTiles: "publish_tiles", ShareInRow: "share_in_row",
	SplitHalves: "split_halves", StartHalves: "start_halves", FinishHalves: "finish_halves", SwapLanes: "swap_lanes",
	SplitWeights: "split_weights", StartWeighing: "start_weighing", FinishProducts: "finish_products",
}

// Intrinsic is an instruction of a GPU that works on memory, and not on values.
// It writes its first operand and reads the others.
type Intrinsic struct {
	Instruction  Instruction
	Operands     []Access
	Pending, Xor int
	// Transposed says, for A and B of StartProducts and B of StartWeighing, that the tile's rows run across the reduced axis.
	Transposed [2]bool
}

func (*Intrinsic) stmt() {}

func (s *Intrinsic) mapOperands(f func(Access) Access) *Intrinsic {
	mapped := &Intrinsic{s.Instruction, make([]Access, len(s.Operands)), s.Pending, s.Xor, s.Transposed}
	for i, a := range s.Operands {
		mapped.Operands[i] = f(a)
	}
	return mapped
}

// IntrinsicOperands is the set of buffers that the intrinsics of body name.
func IntrinsicOperands(body []Stmt) map[*Buffer]bool {
	named := map[*Buffer]bool{}
	Walk(body, func(s Stmt) bool {
		if intrinsic, ok := s.(*Intrinsic); ok {
			for _, a := range intrinsic.Operands {
				named[a.Buffer] = true
			}
		}
		return true
	})
	return named
}
