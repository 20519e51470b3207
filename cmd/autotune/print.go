package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/store"
)

// note tells the user something that is not the command's result.
func note(message string) {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K") // a progress bar may be on this line
	}
	fmt.Fprintln(os.Stderr, message)
}

func isTerminal(f *os.File) bool {
	return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns the rows under the header, which is bold where colour is welcome.
func printTable(header []string, rows [][]string) {
	rows = append([][]string{header}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
		}
		text := strings.TrimRight(line.String(), " ")
		if r == 0 && isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" {
			text = "\x1b[1m" + text + "\x1b[0m"
		}
		fmt.Println(text)
	}
}

var winnerHeader = []string{"best time", "over default", "rate", "registerization"}

func winnerCells(w *report.Winner) []string {
	if w == nil {
		return []string{"-", "-", "-", "-"}
	}
	time := report.Time(w.Median) + " " + report.Interval(w.Timing)
	if awaitsFinal(w) {
		time += " *"
	}
	if wasDisturbed(w) {
		time += " !"
	}
	return []string{time, w.OverDefault.String(), w.Rate(), w.Registerization.String()}
}

func awaitsFinal(w *report.Winner) bool { return w != nil && !w.Fresh && !w.Imported }

func wasDisturbed(w *report.Winner) bool { return w != nil && w.Disturbed }

func printWinnerNotes(winners []*report.Winner) {
	if slices.ContainsFunc(winners, awaitsFinal) {
		fmt.Println("* not yet timed again, so perhaps lucky: tune with the same flags finishes the job")
	}
	if slices.ContainsFunc(winners, wasDisturbed) {
		fmt.Println("! timed while something else used the device, so too high: tune again when it is quiet")
	}
	for _, w := range winners {
		if w == nil {
			continue
		}
		label := store.Study{Problem: w.Problem, Environment: w.Environment}.Label()
		if w.Goal != "" {
			fmt.Printf("%s: the winner has the %s\n", label, w.Goal)
		}
		if w.Front != nil {
			fmt.Printf("\nThe Pareto front of %s, as measured during the search\n", label)
			printTable(slices.Concat(w.Front.Objectives, []string{"schedule"}), w.Front.Rows())
		}
	}
}
