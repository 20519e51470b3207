package cut

import (
	"math"
	"regexp"
	"slices"
)

var productOperators = map[string]func(*call) *value{
	"MatMul": func(c *call) *value { return c.matmul(c.in(0), c.in(1)) },
	"Gemm":   (*call).gemm, "Einsum": (*call).einsum,
}

var equation = regexp.MustCompile(`^[A-Za-z.,> -]*$`)

func (c *call) matmul(a, b *value) *value { return c.emit(product, "matmul(%v, %v)", a, b) }

func (c *call) scaled(v *value, factor string) *value {
	if factor == "1.0" {
		return v
	}
	return c.emit(pointwise, "%v * %s", v, factor)
}

// gemm keeps a transposed weight as the model stores it.
func (c *call) gemm() *value {
	c.ignore("broadcast")
	left, right := "ik", "kj"
	if c.flag("transA") {
		left = "ki"
	}
	if c.flag("transB") {
		right = "jk"
	}
	y := c.scaled(c.emit(product, `einsum("%s,%s->ij", %v, %v)`, left, right, c.in(0), c.in(1)), c.float("alpha", 1))
	if beta := c.float("beta", 1); c.has(2) {
		y = c.emit(pointwise, "%v + %v", y, c.scaled(c.in(2), beta))
	}
	return c.cast(y, c.in(0).dtype)
}

func (c *call) einsum() *value {
	text, operands, kind := c.attribute("equation").Text, "", product
	c.need(equation.MatchString(text), "an equation in letters")
	for _, v := range c.all() {
		operands += ", " + v.String()
	}
	if len(c.inputs) == 1 {
		kind = reduction
	}
	return c.emit(kind, "einsum(%q%s)", text, operands)
}

func (c *call) attention() []*value {
	q, k, v := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads")
	c.ignore("softmax_precision", "qk_matmul_output_mode")
	c.need(k.shape[1] > 0 && q.shape[1]%k.shape[1] == 0, "query heads that are a multiple of its key heads")
	past := int64(0)
	if c.has(4) {
		past = c.ranked(4, 4).shape[2]
		k, v = c.concat([]*value{c.in(4), k}, 2), c.concat([]*value{c.in(5), v}, 2)
	}
	scores := c.emit(product, `einsum("bhid,bhjd->bhij", %v, %v)`, q, c.shareHeads(k, q.shape[1]))
	scores = c.scaled(scores, c.float("scale", 1/math.Sqrt(float64(q.shape[3]))))
	if limit := c.float("softcap", 0); limit != "0.0" {
		scores = c.emit(pointwise, "%s * tanh(%v / %[1]s)", limit, scores)
	}
	y := c.matmul(c.softmax(c.masked(scores, past), 3), c.shareHeads(v, q.shape[1]))
	if c.in(0).rank() == 3 {
		y = c.reshape(c.transpose(y, 0, 2, 1, 3), []int64{y.shape[0], y.shape[2], y.shape[1] * y.shape[3]})
	}
	return []*value{y, k, v}
}

// heads is an input of Attention as [batch, head, position, depth].
func (c *call) heads(input int, attribute string) *value {
	x, heads := c.in(input), c.int(attribute, 0)
	if x.rank() == 4 {
		return x
	}
	c.need(x.rank() == 3 && heads > 0, "four axes, or three and a number of heads")
	return c.transpose(c.reshape(x, []int64{x.shape[0], x.shape[1], heads, x.shape[2] / heads}), 0, 2, 1, 3)
}

// shareHeads gives each query head its key or value head.
func (c *call) shareHeads(x *value, heads int64) *value {
	c.need(x.rank() == 4 && x.shape[1] > 0, "keys and values with heads")
	if x.shape[1] == heads {
		return x
	}
	return c.compute(view, with(x.shape, 1, heads), func(index []string) string {
		return at(x, with(index, 1, index[1]+" // "+decimal(heads/x.shape[1]))...)
	})
}

func (c *call) masked(scores *value, past int64) *value {
	if c.has(3) {
		mask := c.ranked(3, 1)
		c.need(slices.Equal(mask.shape[mask.rank()-1:], scores.shape[3:]), "a mask as long as its keys")
		if mask.dtype.IsFloat() {
			scores = c.emit(pointwise, "%v + %v", scores, mask)
		} else {
			scores = c.emit(pointwise, "where(%v, %v, -inf)", mask, scores)
		}
	}
	if !c.flag("is_causal") {
		return scores
	}
	return c.compute(pointwise, scores.shape, func(index []string) string {
		return "where(" + index[3] + " <= " + affine(index[2], 1, past) + ", " + at(scores, index...) + ", -inf)"
	})
}
