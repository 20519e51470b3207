package cut

import "regexp"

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
