package tuner

import (
	"fmt"
	"os"
	"strings"
)

// process tells a tuner from any later one with its id. Without /proc it has only the id.
type process struct {
	ID int `json:"id"`
	// Scope is where the id holds: one boot of one machine, and one container.
	Scope string `json:"scope,omitempty"`
	Start string `json:"start,omitempty"`
}

func thisProcess() process {
	p := process{ID: os.Getpid(), Start: startOf(os.Getpid())}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if namespace, err := os.Readlink("/proc/self/ns/pid"); err == nil && p.Start != "" {
		p.Scope = fmt.Sprintf("%s %s user %d", strings.TrimSpace(string(boot)), namespace, os.Getuid())
	}
	return p
}

// alive is known only to the same user in the same scope, as /proc may hide the processes of others.
func (p process) alive() (alive, known bool) {
	if p.Scope == "" || p.Scope != thisProcess().Scope {
		return false, false
	}
	return startOf(p.ID) == p.Start, true
}

// startOf is empty for a process that has ended, even if its parent has not noticed.
func startOf(id int) string {
	const state, start = 0, 19 // of the fields after the name, which may hold any character
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= start || fields[state] == "Z" {
		return ""
	}
	return fields[start]
}
