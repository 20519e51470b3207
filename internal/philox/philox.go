// Package philox is the random stream of workloads: Philox4x32-10, a counter-based
// generator, so that a draw depends on its position alone and never on which
// thread makes it. Generated kernels compute the same numbers.
package philox

const (
	rounds                   = 10
	multiplier0, multiplier1 = 0xD2511F53, 0xCD9E8D57
	keyStep0, keyStep1       = 0x9E3779B9, 0xBB67AE85
	streamStep               = 0x9E3779B97F4A7C15
)

// Block returns the four words at counter.
func Block(key [2]uint32, counter [4]uint32) [4]uint32 {
	k0, k1 := key[0], key[1]
	c0, c1, c2, c3 := counter[0], counter[1], counter[2], counter[3]
	for range rounds {
		p0, p1 := multiplier0*uint64(c0), multiplier1*uint64(c2)
		c0, c1, c2, c3 = uint32(p1>>32)^c1^k0, uint32(p1), uint32(p0>>32)^c3^k1, uint32(p0)
		k0, k1 = k0+keyStep0, k1+keyStep1
	}
	return [4]uint32{c0, c1, c2, c3}
}

// Uniform is the draw in [0, 1) at position. Four neighbours share one Block.
func Uniform(key, offset, position int64) float32 {
	group := position >> 2
	words := Block([2]uint32{uint32(key), uint32(key >> 32)},
		[4]uint32{uint32(group), uint32(group >> 32), uint32(offset), uint32(offset >> 32)})
	return float32(words[position&3]>>8) * 0x1p-24
}

// StreamKey is the key of a graph's stream number stream.
func StreamKey(key, stream int64) int64 { return key + int64(uint64(stream)*streamStep) }
