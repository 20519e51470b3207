package build

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MachineCode returns the size of the functions in a library or cubin, and a hash
// of their instructions and constants. Names, headers and notes count for neither.
func MachineCode(code []byte) (size int64, digest string, err error) {
	sum := sha256.New()
	if bytes.HasPrefix(code, []byte(elf.ELFMAG)) {
		size, err = hashELF(sum, code)
	} else {
		size, err = hashMachO(sum, code)
	}
	if err != nil {
		return 0, "", fmt.Errorf("reading the compiler's output: %w", err)
	}
	return size, hex.EncodeToString(sum.Sum(nil)[:16]), nil
}

func hashELF(sum hash.Hash, code []byte) (size int64, err error) {
	const versionOffset = 20
	if code = bytes.Clone(code); len(code) > versionOffset {
		code[versionOffset] = byte(elf.EV_CURRENT) // CUDA 12 keeps its own version there
	}
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return 0, err
	}
	for _, section := range file.Sections {
		// Constant bank 0 of a cubin holds the arguments.
		constants := slices.Contains([]string{".rodata", ".data", ".nv.global.init"}, section.Name) ||
			strings.HasPrefix(section.Name, ".nv.constant") && !strings.HasPrefix(section.Name, ".nv.constant0")
		if strings.HasPrefix(section.Name, ".text") {
			size += int64(section.Size)
		} else if !constants {
			continue
		}
		if _, err := io.Copy(sum, section.Open()); err != nil {
			return 0, err
		}
	}
	if file.Machine == elf.EM_CUDA {
		return size, nil
	}
	return functionBytes(file)
}

// functionBytes leaves out the start-up code that the linker adds, whose symbols have no size.
func functionBytes(file *elf.File) (size int64, err error) {
	symbols, err := file.Symbols()
	if err != nil {
		symbols, err = file.DynamicSymbols()
	}
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF {
			size += int64(symbol.Size)
		}
	}
	return size, err
}

func hashMachO(sum hash.Hash, code []byte) (size int64, err error) {
	file, err := macho.NewFile(bytes.NewReader(code))
	if err != nil {
		return 0, err
	}
	for _, section := range file.Sections {
		if section.Name == "__text" {
			size += int64(section.Size)
		} else if section.Name != "__const" && section.Name != "__data" && !strings.HasPrefix(section.Name, "__literal") {
			continue
		}
		if _, err := io.Copy(sum, section.Open()); err != nil {
			return 0, err
		}
	}
	return size, nil
}

// Usage is the most that any kernel of a cubin needs.
type Usage struct{ Registers, SpillBytes, StackBytes, SharedBytes int64 }

var usagePattern = regexp.MustCompile(`(\d+) (registers|bytes spill stores|bytes stack frame|bytes smem)`)

// ReportOf is the part of NVRTC's log that is about one kernel.
func ReportOf(log, kernel string) string {
	const heading = "Compiling entry function '"
	_, report, _ := strings.Cut(log, heading+kernel+"'")
	report, _, _ = strings.Cut(report, heading)
	return report
}

// ParseUsage reads the report that ptxas leaves in NVRTC's log.
func ParseUsage(log string) Usage {
	most := map[string]int64{}
	for _, match := range usagePattern.FindAllStringSubmatch(log, -1) {
		amount, _ := strconv.ParseInt(match[1], 10, 64)
		most[match[2]] = max(most[match[2]], amount)
	}
	return Usage{most["registers"], most["bytes spill stores"], most["bytes stack frame"], most["bytes smem"]}
}
