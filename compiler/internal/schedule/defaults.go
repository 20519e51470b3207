package schedule

import "slices"

// Default is the schedule that an experienced engineer would try first. It obeys every rule.
func (p *Plan) Default() Config {
	preferred := neutral
	preferred[SkipMasked] = 1
	switch {
	case p.Scatters():
		p.preferScatter(&preferred)
	case p.Scans():
		p.preferScan(&preferred)
	case p.Kernel.WholeRows:
		p.preferWholeRows(&preferred)
	case p.GPU:
		p.preferGPU(&preferred)
	default:
		p.preferCPU(&preferred)
		p.preferWithinMask(&preferred)
	}
	if p.Footers != nil {
		p.preferFooterRows(&preferred)
	}
	p.shareLead(&preferred)
	// Each retreat gives up more, until the schedule fits.
	retreats := []Config{
		{},
		{Keep: 1, Combine: 1, Pipeline: 1},
		{Unroll: 1, TileY: 1, TileX: 1, TensorCores: 1, WarpGroups: 1, MatrixScores: 1, WarpX: 1},
		{StageX: 1, StageY: 1, Pad: 1, SplitK: 1, LaneK: 1},
		{Vector: 1, ThreadK: 1, ThreadY: 1},
	}
	offered, rules := p.offers(), p.Rules()
	var c Config
	for _, retreat := range retreats {
		for knob, values := range offered {
			if len(values) == 0 || retreat[knob] != 0 {
				preferred[knob] = neutral[knob]
			} else if len(values) == 1 && slices.Contains(p.idleKnobs(), Knob(knob)) {
				preferred[knob] = values[0]
			}
		}
		if c = p.fitted(preferred, retreat[Vector] != 0); c.obeys(rules) {
			break
		}
	}
	return c
}

// Alternative is the default of the other kind of CPU core. Instructions do not tell the kinds apart: a Zen 5 has a Xeon's, and
// mostly likes a Zen 3's schedules. On a GPU it is that of the tensor cores, where Default leaves them out, a scatter's other way to combine,
// or more threads for unaligned rows.
func (p *Plan) Alternative() Config {
	other := *p
	other.otherCore = true
	if c := other.Default(); !p.GPU || c[TensorCores] != 0 || !p.Contraction {
		return c
	}
	return p.Default()
}

// Variant is a third schedule worth an early trial: for groups of warps that split their operands, with floats packed in words, with a
// Xeon's transpose, with the other choice of sort or online, with rows realigned, or with a GPU's wider steps along unaligned ones.
// Where there is none of those, it is the Alternative.
func (p *Plan) Variant(usual, alternative Config) Config {
	switch {
	case p.Scans():
	case p.groupsCanSplit(), p.groupsCanAttend():
		other := *p
		other.otherCore, other.inVariant = true, true
		if c := other.Default(); c[WarpGroups] != 0 {
			return c
		}
	case p.GPU && (p.transposes() || p.slidesAlongX()) && !p.Scatters(),
		p.laneTerms() != nil, p.Scatters() && p.maySort(), !p.GPU && usual[OneSweep] != 0, p.vectorFillsLine() && p.transposes() && !p.gainsByRealigning():
		other := *p
		other.inVariant = true
		return other.Default()
	case p.gainsOnline():
		other := *p
		other.otherCore = true
		other.preferOnline(&alternative)
	case !p.gainsByRealigning():
	case p.RowLoad != nil && p.wideCore(): // it gains most without a weave
		alternative[Realign] = 1
	default:
		usual[Realign] = 1
		return usual
	}
	return alternative
}

// Shrinkable lists the knobs whose defaults may give way to those that a schedule names.
func (p *Plan) Shrinkable() []Knob {
	if p.GPU {
		return []Knob{Pipeline}
	}
	knobs := []Knob{BlockY, SplitK, BlockX, Unroll}
	if p.reducesColumns() {
		knobs = append(knobs, Keep, StageY)
	}
	return knobs
}

// fitted makes the extents of c agree with one another and with the sizes of the axes.
func (p *Plan) fitted(c Config, minimal bool) Config {
	switch {
	case p.GPU:
		c[ThreadX] = max(c[ThreadX], ceilDiv(32, c[ThreadY]*c[ThreadK]))
	case minimal:
		c[ThreadX] = 1
	}
	for knob, size := range map[Knob]int64{BlockX: p.X.Size, BlockY: p.Y.Size, BlockK: p.K().Size, BlockLead: p.Lead().Size, SplitK: p.K().Size} {
		if c[knob] != maxBlock || p.offers()[knob] != nil {
			c[knob] = max(min(c[knob], ceilPower(size)), 1)
		}
	}
	c[BlockX] = max(min(c[BlockX], p.accurateBlock(c)), min(p.TilingX(c).Step(), ceilPower(p.X.Size)))
	if !p.wideCore() && p.Strip(c) > 0 {
		c[BlockX] = 2 * mostFollowed // more than X has, which asks for a panel
	}
	if p.hasWorkers() {
		return c
	}
	c[BlockK] = min(c[BlockK], p.accurateColumn())
	c[BlockY] = max(c[BlockY], min(p.TilingY(c).Step(), ceilPower(p.Y.Size)))
	if c[Unroll] == 1 {
		c[Streams] = 0
	}
	if c[TileY] == 1 {
		c[Bands] = 0
	}
	if !p.Overlaps(c) {
		c[Overlap] = 0
	}
	if p.Parts(c) == 1 {
		c[Combine] = CombineLaunch
	}
	for c[Pipeline] > 1 && (!p.Pipelined(c) || p.sharedBytes(c) > p.MaxSharedBytes) {
		c[Pipeline]--
	}
	return c
}
