package emit

import (
	"fmt"
	"strings"
	"sync"
)

// target holds the spellings that differ between machines.
type target struct {
	arch          string
	registerBytes int
	tags          map[string]bool // conditions that the prelude may ask for
	inline        string          // what precedes a helper's definition
	alignment     string          // formats a number of bytes
	fence         string

	helpers sync.Map // each helper that was expanded so far, by name
}

var cudaTarget = &target{
	arch: "cuda", registerBytes: 16, tags: set("cuda"),
	inline: "static __device__ __forceinline__", alignment: "__align__(%d) ", fence: "__threadfence()",
}

var cpuTargets = map[string]*target{
	"avx512": cpu("avx512", 64, "x86 avx"),
	"avx2":   cpu("avx2", 32, "x86 avx"),
	"sse2":   cpu("sse2", 16, "x86"),
	"neon":   cpu("neon", 16, ""),
}

func cpu(arch string, registerBytes int, families string) *target {
	return &target{
		arch: arch, registerBytes: registerBytes, tags: set("cpu " + arch + " " + families),
		inline: "static inline __attribute__((always_inline))", alignment: "_Alignas(%d) ",
		fence: "__atomic_thread_fence(__ATOMIC_SEQ_CST)",
	}
}

func (t *target) cuda() bool { return t.tags["cuda"] }

func (t *target) aligned(bytes int) string { return fmt.Sprintf(t.alignment, bytes) }

func set(words string) map[string]bool {
	members := map[string]bool{}
	for _, word := range strings.Fields(words) {
		members[word] = true
	}
	return members
}
