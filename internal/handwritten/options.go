package handwritten

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// takesValue says how an option is joined to a value that follows it as a word of its own.
	takesValue = map[string]string{
		"-I": "", "-D": "", "-U": "", "-L": "", "-l": "", "-isystem": "", "--include-path": "=",
		"-Xptxas": "=", "--ptxas-options": "=", "-Xcompiler": "=", "-arch": "=", "-gencode": "=", "-std": "=", "--std": "=", "-maxrregcount": "=", "--maxrregcount": "=",
	}
	// nvccOnly are options that NVRTC has no use for: it always optimizes, and builds for the device at hand.
	nvccOnly = regexp.MustCompile(`^(-O\d|-arch=|--gpu-architecture=|-gencode=|--generate-code=|-Xcompiler=|-Wno-deprecated-gpu-targets)`)
	// changesOutput are options after which cc makes no library.
	changesOutput = regexp.MustCompile(`^(-[cSE]$|-o($|[^p])|-MM?$|-fsyntax-only)`)
	spacedValue   = regexp.MustCompile(`^(-[A-Z]|-[a-z-]+|-X[a-z]+)\s+(.+)`)
	nextOption    = regexp.MustCompile(`\s+-`)
)

// readOptions rewrites the options as the compiler takes them, and returns the folders of the user's own headers.
func (k *Kernel) readOptions() (folders []string, err error) {
	words := joinValues(k.Options)
	k.Options = nil
	for _, option := range words {
		folder, isInclude := strings.CutPrefix(strings.Replace(option, "--include-path=", "-I", 1), "-I")
		library, isLibrary := strings.CutPrefix(option, "-isystem")
		switch {
		case isInclude && !isToolkit(locate(k.Folder, folder)):
			folders = append(folders, locate(k.Folder, folder))
		case isLibrary:
			library, _ = filepath.Abs(locate(k.Folder, library))
			k.Options = append(k.Options, "-I"+library)
		case strings.HasPrefix(option, "-L"):
			library, _ = filepath.Abs(locate(k.Folder, option[2:]))
			k.Options = append(k.Options, "-L"+library, "-Xlinker", "-rpath", "-Xlinker", library)
		case k.IsCUDA() && nvccOnly.MatchString(option):
		case !k.IsCUDA() && changesOutput.MatchString(option):
			return nil, fmt.Errorf("with the compiler option %s there would be no library to run: leave it out", option)
		default:
			k.Options = append(k.Options, option)
		}
	}
	return folders, nil
}

func isToolkit(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "cuda_runtime.h"))
	return err == nil
}

// joinValues gives one word for each option, whether the user wrote several in a text or one in two.
func joinValues(texts []string) (options []string) {
	var words []string
	for _, text := range texts {
		for option := range strings.SplitSeq(nextOption.ReplaceAllString(text, "\x00-"), "\x00") {
			option = strings.TrimSpace(option)
			if match := spacedValue.FindStringSubmatch(option); match != nil {
				words = append(words, match[1:]...)
			} else if option != "" {
				words = append(words, option)
			}
		}
	}
	for len(words) > 0 {
		if joint, takes := takesValue[words[0]]; takes && len(words) > 1 {
			words = slices.Replace(words, 0, 2, words[0]+joint+words[1])
		}
		options, words = append(options, words[0]), words[1:]
	}
	return options
}
