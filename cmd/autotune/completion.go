package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/tuner"
)

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// addCompletion completes flags by their names, whichever commands have them.
func addCompletion(root *cobra.Command) {
	byFlag := map[string]cobra.CompletionFunc{
		"device":   completeDevices,
		"set":      completeSettings,
		"strategy": oneOf(space.Strategies()...),
		"cache":    oneOf(string(measure.Cold), string(measure.Warm)),
		"target":   oneOf("cpu", "cpu:avx512", "cpu:avx2", "cpu:sse2", "cpu:neon", "cuda:sm_80", "cuda:sm_90", "cuda:sm_100"),
		"emit":     oneOf(tuner.Stages()...),
		"format":   oneOf("kernels", "t4", "csv"),
	}
	for _, cmd := range root.Commands() {
		for name, complete := range byFlag {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails where the flag is absent, or shared and done
		}
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	examples := map[string]string{
		"help": "  autotune help tune",
		"completion": `  autotune completion bash > ~/.local/share/bash-completion/completions/autotune
  autotune completion zsh > "${fpath[1]}/_autotune"
  autotune completion fish > ~/.config/fish/completions/autotune.fish`,
	}
	for _, cmd := range root.Commands() {
		cmd.Example += examples[cmd.Name()]
	}
}

func completeDevices(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	devices := []string{"auto", "cpu", "cuda"}
	if gpus, err := measure.GPUs(cmd.Context()); err == nil {
		devices = append(devices, gpus...)
	}
	if cmd.Name() == "tune" {
		devices = append(devices, "cuda:all")
	}
	return devices, cobra.ShellCompDirectiveNoFileComp
}

// completeSettings offers the sizes and types of the workloads on the command line.
func completeSettings(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	loaded, _ := tuner.Load(cmd.Context(), args, tuner.Settings{}) // what does not load has none to offer
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	for _, w := range loaded {
		p := w.Problem()
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(p.Sizes)), maps.Keys(p.Types)) {
			offers = append(offers, earlier+name+"=")
		}
	}
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
