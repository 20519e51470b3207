package emit

import (
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// extensions names what an AVX-512 core needs for an operation's own instruction.
var extensions = map[ir.Op]string{ir.DotBF16: "avx512bf16", ir.DotBytes: "avx512vnni"}

// extended owns the name of the parameter that says whether the core has the kernel's extension.
type extended struct{}

// dot prints sum + e.
func (p *printer) dot(sum, e *ir.Expr) code {
	args := p.exprs(append([]*ir.Expr{sum}, e.Args...))
	switch {
	case extensions[e.Op] == "":
	case p.target.tags["avx512"]:
		args = append([]code{p.name(extended{}, "extended")}, args...)
	default:
		args = append([]code{p.expr(ir.False)}, args...)
	}
	return p.helper(helpers[e.Op], e.Type, args...)
}

// words leaves a load as memory has it.
func (p *printer) words(e *ir.Expr) code {
	if e.Args[0].Op != ir.Load {
		return p.refuse("the words of anything but a load")
	}
	return p.helper("words", e.Type, prefix("&", p.element(e.Args[0].Access())))
}

// extension is the one that the kernel uses, or is empty.
func (p *printer) extension() (name string) {
	if !p.target.tags["avx512"] {
		return ""
	}
	ir.WalkExprs(p.launch.Body, func(e *ir.Expr) bool {
		if extensions[e.Op] != "" {
			name = extensions[e.Op]
		}
		return name == ""
	})
	return name
}

// callEither prints the body of a task that runs either form of the function inlined. So one build runs on every
// core of the target, and a build for a core that is known to have the extension compiles that form alone.
func (p *printer) callEither(inlined, extension string, params []string) {
	var names string
	for _, param := range params {
		names += param[strings.LastIndexAny(param, " *")+1:] + ", "
	}
	p.line("#ifndef __%s__", strings.ToUpper(extension))
	p.line("  if (!__builtin_cpu_supports(%q)) %s(%sfalse);", extension, inlined, names)
	p.line("  else")
	p.line("#endif")
	p.line("  %s(%strue);", inlined, names)
}
