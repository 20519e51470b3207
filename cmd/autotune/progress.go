package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/tuner"
)

// progress shows a bar on a terminal, and plain lines elsewhere or for several devices.
type progress struct {
	bar *progressbar.ProgressBar
	// lines holds the last one of each device.
	lines map[string]progressLine
}

type progressLine struct {
	tuner.Progress
	printed time.Time
}

func newProgress() *progress { return &progress{lines: map[string]progressLine{}} }

func (p *progress) show(now tuner.Progress) {
	switch last := p.lines[now.Device]; {
	case now.Activity == "":
		if p.bar != nil {
			_ = p.bar.Exit()
			p.bar = nil
		}
		note(describe(now))
	case isTerminal(os.Stderr) && now.Device == "":
		p.draw(now)
	case now.BestUS != last.BestUS || now.Problem != last.Problem || time.Since(last.printed) > 10*time.Second:
		note(describe(now) + ", " + now.Activity)
		p.lines[now.Device] = progressLine{now, time.Now()}
	}
}

func describe(now tuner.Progress) string {
	text := fmt.Sprintf("%s: %d", now.Problem.Workload, now.Done)
	if now.Namesakes {
		text = fmt.Sprintf("%s %s: %d", now.Problem.Workload, now.Problem.Settings(), now.Done)
	}
	if now.Device != "" {
		text = now.Device + ": " + text
	}
	if now.Total > 0 {
		text += fmt.Sprintf("/%d", max(now.Total, now.Done))
	}
	if text += " trials"; now.BestUS > 0 {
		text += ", best so far " + report.Time(now.BestUS)
	}
	return text
}

func (p *progress) draw(now tuner.Progress) {
	const barWidth = 20
	if p.bar == nil {
		// One step more than the trials stands for the final, as a full bar stops drawing.
		steps := max(now.Total, now.Done) + 1
		if now.Total == 0 {
			steps = -1
		}
		p.bar = progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(barWidth), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	text := []rune(describe(now) + ", " + now.Activity)
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 {
		text = text[:max(min(len(text), columns-barWidth-12), 0)] // a wrapped line cannot be redrawn
	}
	p.bar.Describe(string(text))
	_ = p.bar.Set(now.Done)
}
