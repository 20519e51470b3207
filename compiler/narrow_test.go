package compiler

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

func TestArithmeticOnWidenedIntegersTakes32BitsWhereItFits(t *testing.T) {
	t.Parallel()
	const inputs = `byte, word = input("byte", u8, [66], range=(0, 256)), input("word", i32, [66], range=(-2147483648, 2147483648))
three = lambda x: compute([64], lambda i: reduce_sum([3], lambda r: x[i + r]))
b, w = byte.astype(i64), word.astype(i64)
`
	for value, narrow := range map[string]bool{
		"three(byte) // 3":    true,
		"abs(7 - b * b) % 11": true,
		"w < b":               true,
		"three(word) // 3":    false,
		"b * b * b * b // 5":  false,
		"-w // 2":             false,
		"w // (b - 256) // 2": false,
		"b < 5000000000":      false,
	} {
		g := parse(t, inputs+`output("y", (`+value+").astype(f32))")
		source := withoutHelpers(must(compilerFor(t, g, "cpu:avx2").Lower(nil)))
		if strings.Contains(source, "i64x") == narrow {
			t.Errorf("%s gives\n%s", value, source)
		}
		checkSamples(t, g, 0, verify.Options{Special: true})
	}
}
