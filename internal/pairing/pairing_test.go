package pairing

import (
	"strings"
	"testing"
)

func TestSteps(t *testing.T) {
	for _, c := range []struct {
		why, summed, factors string
		extents              map[rune]int64 // 512 unless named
		want                 string         // what each step sums over
	}{
		{"a narrow end goes first", "jk", "ij,jk,kl", map[rune]int64{'l': 8}, "k j"},
		{"from either side", "jk", "ij,jk,kl", map[rune]int64{'i': 8}, "j k"},
		{"keys meet values before queries", "dj", "id,jd,je", map[rune]int64{'d': 64, 'e': 64}, "j d"},
		{"a bilinear form saves a product for each term", "ij", "bi,oij,bj", map[rune]int64{'j': 64, 'o': 32}, "i j"},
		{"but not for a large temporary", "ij", "bi,oij,bj", map[rune]int64{'i': 64, 'j': 64, 'b': 8192}, ""},
		{"what the sum does not reach multiplies it afterwards", "k", "i,k", nil, "k -"},
		{"a matrix product", "k", "ik,kj", nil, ""},
		{"a convolution with scaled channels", "cr", "icr,ocr,c", map[rune]int64{'r': 49}, ""},
		{"scales for groups of weights", "gk", "bgk,ogk,og", nil, ""},
		{"too small for two kernels", "jk", "ij,jk,kl", map[rune]int64{'i': 4, 'j': 4, 'k': 4, 'l': 4}, ""},
		{"an axis that no factor has", "jkz", "ij,jk,kl", nil, ""},
	} {
		var factors [][]rune
		for f := range strings.SplitSeq(c.factors, ",") {
			factors = append(factors, []rune(f))
		}
		sum, axes := Describe([]rune(c.summed), factors, func(a rune) int64 {
			if n, ok := c.extents[a]; ok {
				return n
			}
			return 512
		})
		var got []string
		for _, step := range sum.Steps() {
			if got = append(got, string(Pick(step.Over, axes))); step.Over == 0 {
				got[len(got)-1] = "-"
			}
		}
		if strings.Join(got, " ") != c.want || c.want != "" && !sum.Divisible() {
			t.Errorf("%s: %s is summed over %q, want %q; divisible: %v", c.why, c.factors, got, c.want, sum.Divisible())
		}
	}
}

func TestFactorsOfARepeatedSquareAreFew(t *testing.T) {
	halves := func(power int) []int {
		if power == 1 {
			return nil
		}
		return []int{power / 2, power / 2}
	}
	total, factors := 0, Factors(1<<60, halves)
	for _, power := range factors {
		total += power
	}
	if total != 1<<60 || len(factors) > mostFactors {
		t.Errorf("the powers are %v", factors)
	}
}
