package philox

import "testing"

func TestBlockGivesThePublishedAnswers(t *testing.T) {
	const ones = 0xffffffff
	for _, c := range []struct {
		key           [2]uint32
		counter, want [4]uint32
	}{
		{want: [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{[2]uint32{ones, ones}, [4]uint32{ones, ones, ones, ones}, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{
			[2]uint32{0xa4093822, 0x299f31d0}, [4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
			[4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1},
		},
	} {
		if got := Block(c.key, c.counter); got != c.want {
			t.Errorf("Block(%x, %x) = %x, want %x", c.key, c.counter, got, c.want)
		}
	}
}

func TestUniformLaysOutKeyOffsetAndPosition(t *testing.T) {
	words := Block([2]uint32{2, 1}, [4]uint32{6, 5, 4, 3})
	for i, word := range words {
		got := Uniform(1<<32|2, 3<<32|4, (5<<32|6)<<2|int64(i))
		if want := float32(word>>8) / (1 << 24); got != want {
			t.Errorf("draw %d is %v, want %v", i, got, want)
		}
	}
}

func TestStreamKeyWraps(t *testing.T) {
	if got := uint64(StreamKey(1, 2)); got != 0x3C6EF372FE94F82B {
		t.Errorf("got %#x", got)
	}
}
