package compiler

import "slices"

// These let the tests that run real toolchains, which import this package through others, share the random cases.
var (
	RandomCase      = randomCase
	OddSchedule     = oddSchedule
	Setting         = setting
	Samples         = samples
	Builtin         = builtin
	CompilerFor     = compilerFor
	ProductOfWords  = productOfWords
	LaneTerms       = laneTerms
	Shaped          = shaped
	ProductShapes   = productShapes
	AttentionShapes = attentionShapes
	StencilShapes   = stencilShapes
	ShuffleShapes   = slices.Concat(shuffleShapes, slideShapes, paddedShapes)
	ScanCase        = scanCase
	ByteCase        = byteCase
	ImageCase       = imageCase
	FilterCase      = filterCase
	GroupCase       = groupCase
	InteriorCase    = interiorCase
	SharedSweepCase = sharedSweepCase
	ShortRowCase    = shortRowCase
	PermutationCase = permutationCase
	TurnedCase      = turnedCase
	WholeRowCase    = wholeRowCase
	InWholeRows     = inWholeRows
	PaddedImageCase = paddedImageCase
	RaggedCase      = raggedCase
	WrapCase        = wrapCase
	SeamCase        = seamCase
	ShiftCase       = shiftCase
	ResizeCase      = resizeCase
	PackedCase      = packedCase
	DotWordsCase    = dotWordsCase
	FewAndMany      = fewAndMany
	ShortDots       = shortDots
	DecodingCase    = decodingCase
	BatchCase       = batchCase
	RegionCase      = regionCase
)
