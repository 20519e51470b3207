package emit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// reserved holds keywords of C and C++, names that kernels use, and the
// lower-case macros that compilers and their implicit headers define.
var reserved = set(`
		alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield
		compl concept const const_cast consteval constexpr constinit continue decltype default delete do double
		dynamic_cast else enum explicit export extern false float for friend goto if import inline int long main
		module mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
		reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
		template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
		virtual void volatile wchar_t char8_t char16_t char32_t while xor xor_eq
		linux unix i386 errno stdin stdout stderr assert offsetof math_errhandling std defined
		blockDim blockIdx gridDim threadIdx warpSize atomicAdd uint2 uint4 memcpy memmove memset
		abs fabs fabsf floor floorf fmod fmodf exp expf log logf pow powf sqrt sqrtf rsqrt rsqrtf
		tanh tanhf erf erff sin sinf cos cosf copysign copysignf`)

var (
	foreignRun = regexp.MustCompile(`[^A-Za-z0-9]+`)
	macroLike  = regexp.MustCompile(`^[A-Z][A-Z_]`)
	// These begin CUDA's macros, and the symbols that accompany a kernel.
	takenPrefix = regexp.MustCompile(`^([0-9]|cuda|cu[A-Z]|arena_|task_of_)`)
	// Helpers and their types end this way.
	takenSuffix = regexp.MustCompile(`(^|_)` + typePattern + `$`)
)

// Identifier turns any text into a name that C and CUDA leave free. It returns its own results unchanged.
func Identifier(hint string) string {
	if name, ok := identifiers.Load(hint); ok {
		return name.(string)
	}
	name := strings.Trim(foreignRun.ReplaceAllString(hint, "_"), "_")
	if name == "" {
		return "v"
	}
	if macroLike.MatchString(name) {
		name = strings.ToLower(name)
	}
	if takenPrefix.MatchString(name) {
		name = "v_" + name
	}
	if reserved[name] || takenSuffix.MatchString(name) {
		name += "_v"
	}
	identifiers.Store(hint, name)
	return name
}

// identifiers remembers Identifier: every schedule of a graph asks about the same few hints.
var identifiers sync.Map

// names gives each variable and buffer a name that hides no other in scope.
type names struct {
	of    map[any]string
	taken map[string]bool
	live  map[string]int // declarations in scope, by the name that they asked for
	undo  []binding
}

// binding is a declaration, and the name that its owner had before.
type binding struct {
	owner               any
	base, name, earlier string
}

func newNames() *names {
	return &names{of: map[any]string{}, taken: map[string]bool{}, live: map[string]int{}}
}

// declare names owner, a *ir.Var or *ir.Buffer, until the scope ends. A name of the printer's own has no owner.
func (n *names) declare(owner any, hint string) string {
	base := Identifier(hint)
	name := base
	for i := n.live[base] + 1; n.taken[name]; i++ {
		name = Identifier(base + "_" + strconv.Itoa(max(i, 2)))
	}
	n.live[base]++
	n.undo = append(n.undo, binding{owner, base, name, n.of[owner]})
	n.of[owner], n.taken[name] = name, true
	return name
}

// scope runs f, and then forgets what f declared.
func (n *names) scope(f func()) {
	mark := len(n.undo)
	f()
	for _, b := range slices.Backward(n.undo[mark:]) {
		n.of[b.owner], n.taken[b.name] = b.earlier, false
		n.live[b.base]--
	}
	n.undo = n.undo[:mark]
}
