package language

import "regexp"

// recipes spell NumPy's functions and methods that the language lacks, for a tensor x of [m, n].
var recipes = map[string]string{
	"ceil":        "-floor(-x)",
	"round":       "where((x - floor(x) > 0.5) | (x % 2 == 1.5), floor(x) + 1, floor(x))",
	"sign":        "where(x > 0, 1, where(x < 0, -1, x))",
	"isnan":       "x != x",
	"isinf":       "abs(x) == inf",
	"exp2":        "power(2.0, x)",
	"log2":        "log(x) / log(2)",
	"log10":       "log(x) / log(10)",
	"log1p":       "log(1 + x.astype(f64)).astype(x.dtype)",
	"expm1":       "(exp(x.astype(f64)) - 1).astype(x.dtype)",
	"tan":         "sin(x) / cos(x)",
	"std":         "sqrt(x.var(axis=1))",
	"any":         "(x != 0).sum(axis=1) > 0",
	"all":         "(x == 0).sum(axis=1) == 0",
	"cumsum":      "compute([m, n], lambda r, i: reduce_sum([n], lambda j: where(j <= i, x[r, j], 0)))",
	"argmax":      "(lambda top: compute([m], lambda r: reduce_min([n], lambda j: where(x[r, j] == top[r], j, n - 1))))(x.max(axis=1))",
	"argmin":      "(lambda low: compute([m], lambda r: reduce_min([n], lambda j: where(x[r, j] == low[r], j, n - 1))))(x.min(axis=1))",
	"concatenate": "compute([m, 2 * n], lambda r, j: where(j < n, x[r, j], x[r, j - n]))",
}

var missingName = regexp.MustCompile(`^(?:undefined: |(?:tensor|element) has no \.)(\w+)`)

// recipeFor is the advice for Starlark's message about such a name, or "". The nearest name that exists would compute something else.
func recipeFor(message string) string {
	match := missingName.FindStringSubmatch(message)
	if match == nil || recipes[match[1]] == "" {
		return ""
	}
	return "there is no " + match[1] + "; for x of shape [m, n], write " + recipes[match[1]]
}
