package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
)

const (
	killedTrials = 8
	killedTune   = "tune logs.star --threads 1 --budget 1h --trials 8"
	// The kernels keep their own record of which have run, to hold the database against.
	loggingKernel = `static int seen; if (!seen++) { FILE *f = fopen(%q, "a"); fprintf(f, "%%d\n", id); fclose(f); }`
)

// TestKillsAtRandomMomentsLoseAndDoubleNothing repeats one command from an empty folder to its end, again and again. AUTOTUNE_KILLS sets the kills.
func TestKillsAtRandomMomentsLoseAndDoubleNothing(t *testing.T) {
	wanted, err := strconv.Atoi(cmp.Or(os.Getenv("AUTOTUNE_KILLS"), "3"))
	must(t, err)
	u := newUser(t)
	must(t, os.Mkdir(u.path("tmp"), 0o777))
	u.env = []string{"TMPDIR=" + u.path("tmp")}
	u.writeKernel("logs", fmt.Sprintf(loggingKernel, u.path("ran")), 1000)
	started := time.Now()
	u.run(killedTune)
	whole, random := time.Since(started), rand.New(rand.NewPCG(1, 1))
	var before map[string]string
	const firstReach = 0.3
	reach := firstReach // the share of a whole run within which a kill comes
	kills, inFinal, finished, killedAt := 0, 0, 0, map[int]int{}
	for state := 0; kills < wanted || state != 0; {
		if state == 0 {
			must(t, os.RemoveAll(u.path("results")))
			before, inFinal = nil, 0
		}
		u.write("ran", "")
		tune := u.background(killedTune)
		// After two kills in the final it may end, or most kills would fall there.
		if kills < wanted && inFinal < 2 {
			timer := time.AfterFunc(time.Duration(random.Float64()*reach*float64(whole)), func() { _ = tune.Process.Kill() })
			defer timer.Stop()
		}
		state = tune.end(nil)
		waitUntil(t, "no worker is left", u.hasNoProcess)
		if left, _ := filepath.Glob(u.path("tmp/*")); len(left) > 0 {
			t.Errorf("kill %d left %v", kills, left)
		}
		after := u.survivingTrials()
		u.expectNothingLost(before, after)
		// A step that outlasts every kill would take them all.
		if reach *= 1.5; len(after) > len(before) {
			reach = firstReach
		}
		switch before = after; {
		case state < 0:
			kills++
			if killedAt[len(after)]++; len(after) >= killedTrials-1 {
				inFinal++
			}
			u.run("status")
		case state == 0 && len(after) == killedTrials && !strings.Contains(tune.stdout.String(), "*"):
			finished++
		default:
			t.Fatalf("status %d with %d trials:\n%s%s", state, len(after), &tune.stdout, tune.said)
		}
	}
	t.Logf("%d kills in %d runs that all came to an end; kills by the number of trials stored: %v", kills, finished, killedAt)
	if wanted >= 50 && len(killedAt) < killedTrials/2 {
		t.Error("the kills did not spread over the run")
	}
}

func (u *user) hasNoProcess() bool {
	folders, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return !slices.ContainsFunc(folders, func(link string) bool {
		folder, _ := os.Readlink(link)
		return strings.HasPrefix(folder, u.dir)
	})
}

// survivingTrials gives each schedule's row. It reads a copy, so that the tuner has to recover the files as the kill left them.
func (u *user) survivingTrials() map[string]string {
	if _, err := os.Stat(u.path("results/autotune.db")); err != nil {
		return nil
	}
	folder := filepath.Join(u.t.TempDir(), "copy")
	must(u.t, os.CopyFS(folder, os.DirFS(u.path("results"))))
	db, err := sqlx.Open("sqlite", filepath.Join(folder, "autotune.db"))
	must(u.t, err)
	defer db.Close()
	var verdict string
	if must(u.t, db.Get(&verdict, "PRAGMA integrity_check")); verdict != "ok" {
		u.t.Fatalf("the integrity check says: %s", verdict)
	}
	var rows []struct{ ID, Row, Status string }
	if err := db.Select(&rows, "SELECT schedule ->> 'ID' AS id, json_array(trials.id, run_id, ended_at) AS row, status FROM trials"); err != nil &&
		!strings.Contains(err.Error(), "no such table") {
		u.t.Fatal(err)
	}
	trials := map[string]string{}
	for _, r := range rows {
		if trials[r.ID] != "" || r.Status != "ok" {
			u.t.Fatalf("ID=%s is stored twice, or was blamed: %v", r.ID, rows)
		}
		trials[r.ID] = r.Row
	}
	return trials
}

func (u *user) expectNothingLost(before, after map[string]string) {
	for id, row := range before {
		if after[id] != row {
			u.t.Fatalf("the trial of ID=%s was %s, and is now %q", id, row, after[id])
		}
	}
	ran := strings.Fields(u.read("ran"))
	for _, id := range ran {
		if inFlight := ran[len(ran)-1]; id != inFlight && after[id] == "" {
			u.t.Fatalf("ID=%s was finished but is not stored; these ran: %v", id, ran)
		}
	}
}
