package main

import (
	"strings"
	"testing"
)

func TestTheShellCompletesNamesAndValues(t *testing.T) {
	u := newUser(t)
	for line, want := range map[string]string{
		"tu": "tune\t", "tune soft": "softmax\n", "tune --device=": "cpu\n", "best --device c": "cuda\n", "tune --strategy e": "exhaustive\n",
		"compile --emit s": "source\n", "check --target c": "cuda:sm_90\n", "tune matmul --set m=1,": "m=1,k=\n",
	} {
		u.run("__complete "+line, want)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range append(newRoot().Commands(), newRoot()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") && !strings.HasSuffix(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of its own", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			words := strings.Fields(strings.ReplaceAll(line, "'", ""))
			if len(words) == 0 || words[0] != "autotune" {
				continue
			}
			found, rest, err := newRoot().Find(words[1:])
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}
