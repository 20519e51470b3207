package compiler

import (
	"slices"
	"testing"
)

// A space counts and samples by the knobs that each rule lists, so one that reads another lets illegal schedules in.
func TestARuleReadsOnlyTheKnobsThatItLists(t *testing.T) {
	t.Parallel()
	check := func(c *Compiler) {
		for _, k := range c.kernels {
			for _, choice := range k.choices {
				for _, value := range choice.Values {
					changed := k.fallback
					changed[choice.Knob] = value
					for _, rule := range k.rules {
						if !slices.Contains(rule.Knobs, choice.Knob) && rule.Holds(changed) != rule.Holds(k.fallback) {
							t.Fatalf("on %s, the rule that %s reads %s", c.target, rule.Name, k.name(choice.Knob))
						}
					}
				}
			}
		}
	}
	for _, name := range []string{"softmax", "matmul", "conv2d", "attention", "transpose", "colsum", "blur"} {
		for _, target := range bothTargets {
			check(compilerFor(t, builtin(t, name, nil), target))
		}
	}
	// Only a limit that the default just meets shows what the rule about scratch reads.
	g, o := builtin(t, "softmax", map[string]string{"cols": "1021"}), options("cpu:avx512")
	for o.Target.MaxSharedBytes = 8192; o.Target.MaxSharedBytes < 8704; o.Target.MaxSharedBytes += 64 {
		check(must(New(g, o)))
	}
}
