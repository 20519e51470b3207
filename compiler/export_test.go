package compiler

// These let the tests that run real toolchains, which import this package through others, share the random cases.
var (
	RandomCase    = randomCase
	OddSchedule   = oddSchedule
	Setting       = setting
	Shaped        = shaped
	ProductShapes = productShapes
	StencilShapes = stencilShapes
)
