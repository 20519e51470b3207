package cut

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

const softplus = "(maximum(A, 0) + log(1 + exp(-abs(A))))"

// formulas are written in A, B and C for the inputs, and {name=default} for attributes.
var formulas = map[string]string{
	"Add": "A + B", "Sub": "A - B", "Mul": "A * B", "Neg": "-A", "Abs": "abs(A)", "Exp": "exp(A)", "Tanh": "tanh(A)", "Erf": "erf(A)",
	"Sigmoid": "sigmoid(A)", "Sin": "sin(A)", "Cos": "cos(A)", "Tan": "sin(A) / cos(A)", "Floor": "floor(A)", "Ceil": "-floor(-A)",
	"Sinh": "tanh(A) * (exp(A) + exp(-A)) / 2", "Cosh": "(exp(A) + exp(-A)) / 2",
	"Round": "floor(A) + ((A - floor(A) > 0.5) | ((A - floor(A) == 0.5) & (floor(A) % 2 == 1)))",
	"Sign":  "where(A > 0, 1, where(A < 0, -1, A))",
	"Equal": "A == B", "Less": "A < B", "LessOrEqual": "A <= B", "Greater": "A > B", "GreaterOrEqual": "A >= B", "IsNaN": "A != A",
	"And": "A & B", "Or": "A | B", "Xor": "A != B", "Not": "~A", "Where": "where(A, B, C)",
	"BitwiseAnd": "A & B", "BitwiseOr": "A | B", "BitwiseXor": "(A | B) & ~(A & B)", "BitwiseNot": "~A",
	"Relu":            "maximum(A, 0)",
	"LeakyRelu":       "where(A < 0, {alpha=0.01} * A, A)",
	"ThresholdedRelu": "where(A > {alpha=1}, A, 0)",
	"Elu":             "where(A < 0, {alpha=1} * (exp(A) - 1), A)",
	"Celu":            "maximum(A, 0) + minimum({alpha=1} * (exp(A / {alpha=1}) - 1), 0)",
	"Selu":            "{gamma=1.05070102} * where(A > 0, A, {alpha=1.67326319} * (exp(A) - 1))",
	"HardSigmoid":     "minimum(maximum({alpha=0.2} * A + {beta=0.5}, 0), 1)",
	"HardSwish":       "A * minimum(maximum(A / 6 + 0.5, 0), 1)",
	"Swish":           "A * sigmoid({alpha=1} * A)",
	"Softsign":        "A / (1 + abs(A))",
	"Softplus":        softplus,
	"Mish":            "A * tanh" + softplus,
	"Shrink":          "where(A < -{lambd=0.5}, A + {bias=0}, where(A > {lambd=0.5}, A - {bias=0}, 0)).astype(A.dtype)",
}

var formulaPart = regexp.MustCompile(`\b[ABC]\b|\{\w+=[\d.]+\}`)

func elementwiseOperators() map[string]func(*call) *value {
	table := map[string]func(*call) *value{
		"Div": (*call).divide, "Mod": (*call).modulo, "Pow": (*call).power,
		"Sqrt": onPositive("sqrt(A)"), "Log": onPositive("log(A)"), "Reciprocal": onPositive("1 / A"),
		"Sum": chain("%v + %v"), "Max": chain("maximum(%v, %v)"), "Min": chain("minimum(%v, %v)"),
		"Mean":     func(c *call) *value { return c.emit(pointwise, "%v / %d", chain("%v + %v")(c), len(c.inputs)) },
		"Identity": func(c *call) *value { return c.shaped(0) },
		"Cast":     func(c *call) *value { return c.castTo(onnx.Type(c.int("to", 0))) },
		"CastLike": func(c *call) *value { return c.castTo(c.shaped(1).dtype) },
		"Clip":     (*call).clip, "Gelu": (*call).gelu, "IsInf": (*call).isInf, "PRelu": (*call).prelu,
	}
	for name, text := range formulas {
		table[name] = func(c *call) *value { return c.formula(text) }
	}
	return table
}

func (c *call) formula(text string) *value {
	return c.emit(pointwise, "%s", formulaPart.ReplaceAllStringFunc(text, func(part string) string {
		if part == "B" {
			return c.second().String()
		}
		if len(part) == 1 {
			return c.in(int(part[0] - 'A')).String()
		}
		name, written, _ := strings.Cut(strings.Trim(part, "{}"), "=")
		var fallback float64
		_, _ = fmt.Sscan(written, &fallback) // formulaPart matched a number
		return c.float(name, fallback)
	}))
}

// second lines the second input up with the first. Before opset 7 an attribute could say where.
func (c *call) second() *value {
	a, b := c.in(0), c.in(1)
	if c.opset >= 7 {
		return b
	}
	if c.ignore("axis"); !c.flag("broadcast") || b.count() == 1 {
		return b
	}
	after := a.rank() - b.rank() - c.axis(c.int("axis", int64(a.rank()-b.rank())), a.rank())
	c.need(after >= 0, "inputs whose shapes broadcast")
	return c.reshape(b, slices.Concat(b.shape, ones(after)))
}

func onPositive(text string) func(*call) *value {
	return func(c *call) *value { return c.formula(text).within(c.in(0), 0.5, 2) }
}

func chain(format string) func(*call) *value {
	return func(c *call) *value {
		result := c.in(0)
		for _, next := range c.all()[1:] {
			result = c.emit(pointwise, format, result, next)
		}
		return result
	}
}

// divide rounds integers towards zero, where the language rounds down.
func (c *call) divide() *value {
	if c.in(0).dtype.IsFloat() {
		return c.formula("A / B").within(c.in(1), 0.5, 2)
	}
	return c.formula("A // B + ((A % B != 0) & ((A < 0) != (B < 0)))")
}

func (c *call) modulo() *value {
	if c.flag("fmod") {
		return c.formula("where(A < 0, -(-A % abs(B)), A % abs(B))")
	}
	return c.formula("A % B")
}

func (c *call) power() *value {
	base, exponent := c.in(0), c.in(1)
	result := c.cast(c.formula("power(A, B)"), base.dtype)
	if exponent.isConstant() && exponent.count() == 1 {
		if n := c.scalar(1).Float(0); n >= 0 && n == math.Trunc(n) {
			return result
		}
	}
	return result.within(base, 1, 3)
}

func (c *call) castTo(dtype graph.DType) *value {
	c.ignore("saturate", "round_mode") // for 8-bit floats
	if dtype == 0 {
		c.in(0)
		c.refuse("kernels lack the type of its output")
	}
	return c.cast(c.in(0), dtype)
}

func (c *call) cast(v *value, dtype graph.DType) *value {
	if v.dtype == dtype {
		return v
	}
	return c.emit(pointwise, "%v.astype(%s)", v, dtype)
}

func (c *call) clip() *value {
	x := c.in(0)
	for i, bound := range [][2]string{{"min", "maximum"}, {"max", "minimum"}} {
		if c.has(i + 1) {
			x = c.emit(pointwise, "%s(%v, %v)", bound[1], x, c.in(i+1))
		} else if len(c.attribute(bound[0]).Floats) > 0 {
			x = c.emit(pointwise, "%s(%v, %s)", bound[1], x, c.float(bound[0], 0))
		}
	}
	return x
}

func (c *call) gelu() *value {
	if c.choice("approximate", "none", "tanh") == "tanh" {
		return c.formula("0.5 * A * (1 + tanh(sqrt(2 / pi) * (A + 0.044715 * A * A * A)))")
	}
	return c.formula("0.5 * A * (1 + erf(A * sqrt(0.5)))")
}

func (c *call) isInf() *value {
	tests := []string{"(A < A)"}
	if c.int("detect_positive", 1) != 0 {
		tests = append(tests, "(A == inf)")
	}
	if c.int("detect_negative", 1) != 0 {
		tests = append(tests, "(A == -inf)")
	}
	return c.formula(strings.Join(tests[min(1, len(tests)-1):], " | "))
}

func (c *call) prelu() *value {
	x, slope := c.in(0), c.in(1)
	if c.opset < 7 && slope.rank() == 1 && x.rank() > 2 {
		slope = c.perChannel(slope, x)
	}
	return c.emit(pointwise, "where(%v < 0, %v * %[1]v, %[1]v)", x, slope)
}

// dropout does nothing unless the model is in training.
func (c *call) dropout() []*value {
	c.ignore("ratio", "seed")
	if c.has(1) {
		c.shaped(1)
	}
	if c.has(2) && c.scalar(2).Int(0) != 0 || c.opset < 7 && !c.flag("is_test") {
		c.refuse("training mode is not supported")
	}
	x, maskType := c.in(0), graph.Bool
	if c.opset < 10 {
		maskType = x.dtype
	}
	return []*value{x, c.filled(x.shape, "1", maskType)}
}
