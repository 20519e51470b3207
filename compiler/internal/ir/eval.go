package ir

// EvalInt applies an arithmetic operation to two integers.
func EvalInt(op Op, a, b int64) int64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	case FloorDiv, Quot:
		if b == 0 {
			return 0
		}
		if a%b != 0 && (a < 0) != (b < 0) {
			return a/b - 1
		}
		return a / b
	case Mod, Rem:
		if b == 0 {
			return 0
		}
		return a - EvalInt(FloorDiv, a, b)*b
	}
	panic("ir: not an integer operation")
}
