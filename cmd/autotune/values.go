package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/internal/plaintext"
)

// pairs is a flag of name=value pairs, which may be repeated or joined with commas.
type pairs struct {
	example string
	values  map[string]string
}

func (p *pairs) String() string { return "" }
func (p *pairs) Type() string   { return "NAME=VALUE" }

func (p *pairs) Set(text string) error {
	if p.values == nil {
		p.values = map[string]string{}
	}
	var entries []string
	for part := range strings.SplitSeq(strings.Trim(text, ", "), ",") {
		if len(entries) > 0 && !strings.Contains(part, "=") {
			entries[len(entries)-1] += "," + part // a comma in a file's name
		} else {
			entries = append(entries, part)
		}
	}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "" || value == "" {
			return fmt.Errorf("write a name and a value, as in %s", p.example)
		}
		if earlier, set := p.values[name]; set && earlier != value {
			return fmt.Errorf("%s is both %s and %s, so keep one", name, earlier, value)
		}
		p.values[name] = value
	}
	return nil
}

// count is a flag that is 0 only when it is not given.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return errors.New("give a whole number, 1 or more")
	}
	*c = count(n)
	return nil
}

// duration is a flag that is 0 only when it is not given.
type duration time.Duration

func (d *duration) String() string { return "" }
func (d *duration) Type() string   { return "TIME" }

func (d *duration) Set(text string) error {
	span, ok := plaintext.Duration(text)
	if !ok || span <= 0 {
		return errors.New("give a time with its unit, as in 90s, 20m or 8h")
	}
	*d = duration(span)
	return nil
}
