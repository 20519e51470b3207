package cut

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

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
	return []*value{c.joinHeads(y), k, v}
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
		return fmt.Sprintf("where(%s <= %s, %s, -inf)", index[3], affine(index[2], 1, past), at(scores, index...))
	})
}

// rotary turns pairs of elements of each head by the angles of their position.
func (c *call) rotary() *value {
	x, interleaved := c.heads(0, "num_heads"), c.flag("interleaved")
	turned := cmp.Or(c.int("rotary_embedding_dim", 0), x.shape[3])
	c.need(turned > 0 && turned%2 == 0 && turned <= x.shape[3], "an even number of elements to turn")
	cos, sin, half := c.angles(1), c.angles(2), turned/2
	y := c.compute(gather, x.shape, func(index []string) string {
		i := index[3]
		pair, isFirst, partner := fmt.Sprintf("%s %% %d", i, half), fmt.Sprintf("%s < %d", i, half), fmt.Sprintf("(%s + %d) %% %d", i, half, turned)
		if interleaved {
			pair, isFirst, partner = i+" // 2", i+" % 2 == 0", fmt.Sprintf("%s // 2 * 2 + 1 - %[1]s %% 2", i)
		}
		own, other := at(x, index...), at(x, with(index, 3, partner)...)
		return fmt.Sprintf("where(%s < %d, %s * %s + where(%s, -%s, %[6]s) * %s, %[3]s)",
			i, turned, own, at(cos, index[0], index[2], pair), isFirst, other, at(sin, index[0], index[2], pair))
	})
	return c.joinHeads(y)
}

// angles is a table of RotaryEmbedding as [batch, position, pair].
func (c *call) angles(input int) *value {
	if !c.has(3) {
		return c.in(input)
	}
	return c.lookUp(c.ranked(input, 2), c.in(3), 0)
}

// joinHeads undoes heads for the first input.
func (c *call) joinHeads(y *value) *value {
	if c.in(0).rank() == 4 {
		return y
	}
	return c.reshape(c.transpose(y, 0, 2, 1, 3), []int64{y.shape[0], y.shape[2], y.shape[1] * y.shape[3]})
}
