package tensor

import "math"

// Power is base to the power exponent in wrapping integers. As in PyTorch, a
// negative exponent gives 0 unless base is 1 or -1.
func Power(base, exponent int64) int64 {
	if exponent < 0 && base != 1 && base != -1 {
		return 0
	}
	result := int64(1)
	for bits := uint64(exponent); bits != 0; bits >>= 1 {
		if bits&1 != 0 {
			result *= base
		}
		base *= base
	}
	return result
}

// FloorDiv is NumPy's a // b on floats.
func FloorDiv(a, b float64) float64 {
	if b == 0 {
		return a / b
	}
	remainder := math.Mod(a, b)
	quotient := math.Round((a - remainder) / b)
	if remainder != 0 && !math.IsNaN(remainder) && (remainder < 0) != (b < 0) {
		quotient--
	}
	return quotient
}

// Mod is NumPy's a % b on floats, which takes the sign of b.
func Mod(a, b float64) float64 {
	remainder := math.Mod(a, b)
	if remainder == 0 {
		return math.Copysign(0, b)
	}
	if (remainder < 0) != (b < 0) {
		remainder += b
	}
	return remainder
}
