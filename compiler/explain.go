package compiler

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/space"
)

// Explain prints a stage of lowering s: "transforms" says how each axis is split and
// bound, "loops" gives the nests that result, and "passes" the IR after each pass.
func (c *Compiler) Explain(s space.Schedule, stage string) (string, error) {
	chosen, err := c.choose(s)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	switch stage {
	case "transforms":
		for i, k := range chosen.kernels {
			fmt.Fprintf(&out, "kernel %d: %s", i+1, k.plan.Transforms(chosen.configs[i]))
		}
	case "loops", "passes":
		var before string
		_, err = chosen.lower(func(step string, m *ir.Module) error {
			if stage == "loops" && step == "loops" {
				out.WriteString(irtext.Print(m))
			} else if stage == "passes" {
				before = section(&out, step, before, irtext.Print(m))
			}
			return nil
		})
	default:
		err = fmt.Errorf("unknown stage %q: use transforms, loops or passes", stage)
	}
	return out.String(), err
}

// Kinds says what each kernel of s is, such as a contraction or a transpose. That can change with the sizes, and
// a schedule that is legal for another kind may be many times slower there than its default.
func (c *Compiler) Kinds(s space.Schedule) (kinds []string, err error) {
	chosen, err := c.choose(s)
	for _, k := range chosen.kernels {
		kinds = append(kinds, k.plan.Kind())
	}
	return kinds, err
}

func section(out *strings.Builder, step, before, after string) string {
	if after == before {
		fmt.Fprintf(out, "== %s (unchanged)\n\n", step)
	} else {
		fmt.Fprintf(out, "== %s\n%s\n", step, after)
	}
	return after
}
