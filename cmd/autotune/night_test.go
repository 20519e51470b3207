package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/tuner"
)

// writeKernel gives the user NAME.star, a kernel that doubles x and then does more, with the knob ID from 0 to n-1.
func (u *user) writeKernel(name, more string, n int) {
	u.write(name+".c", "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\nvoid twice(float *y, float *x) {\n  volatile int id = ID;\n"+
		"  for (int i = 0; i < 8; i++) y[i] = 2 * x[i];\n"+more+"\n}\n")
	u.write(name+".star", fmt.Sprintf(`x = input("x", f32, [8]); output("y", 2 * x); kernel("%s.c", "twice", ["y", x], {"ID": range(%d)})`, name, n))
}

// background is a command that runs while the test goes on.
type background struct {
	*exec.Cmd
	t      *testing.T
	stdout bytes.Buffer
	stderr *bufio.Scanner
	said   string
}

func (u *user) background(line string) *background {
	b := &background{Cmd: u.command(line), t: u.t}
	b.Stdout = &b.stdout
	stderr, err := b.StderrPipe()
	must(u.t, err)
	must(u.t, b.Start())
	b.stderr = bufio.NewScanner(stderr)
	u.t.Cleanup(func() { b.end(os.Kill) })
	return b
}

func (b *background) await(text string) {
	b.t.Helper()
	for b.stderr.Scan() {
		if b.said += b.stderr.Text() + "\n"; strings.Contains(b.stderr.Text(), text) {
			return
		}
	}
	b.t.Fatalf("%v ended without saying %q:\n%s", b.Args[1:], text, b.said)
}

// end sends the signal, unless it is nil, and gives the exit status.
func (b *background) end(signal os.Signal) int {
	if signal != nil {
		_ = b.Process.Signal(signal)
	}
	for b.stderr.Scan() {
		b.said += b.stderr.Text() + "\n"
	}
	_ = b.Wait()
	return b.ProcessState.ExitCode()
}

func (b *background) expectEnd(signal os.Signal, status int, want string) {
	b.t.Helper()
	if got := b.end(signal); got != status || !strings.Contains(b.stdout.String(), want) {
		b.t.Errorf("%v: status %d, want %d and %q in:\n%s%s", b.Args[1:], got, status, want, &b.stdout, b.said)
	}
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for started := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(started) > time.Minute {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

func (u *user) status(name string) (s tuner.Status) {
	u.t.Helper()
	u.decode("status "+name, &s)
	return s
}

func (u *user) expectAnswer(query, want string) {
	u.t.Helper()
	if got := u.ask(query); got != want {
		u.t.Errorf("%s: got %s, want %s", query, got, want)
	}
}

func TestAPlanIsPreviewedAndRunsPastItsBrokenWorkloads(t *testing.T) {
	u := userWithExamples(t)
	u.write("broken.star", "output(")
	u.write("p.toml", `name = "mine"
trials = 9
threads = 1
workloads = ["broken.star", "fir.star", { name = "softmax", sizes.rowz = 4 }, { name = "softmax", knobs.unrol = 2 },
  { name = "sum", sizes.n = [16, 32], weight = 2 }]`)
	for _, more := range []string{"--dry-run", "--trials 1"} {
		if _, err := os.Stat(u.path("results")); err == nil {
			t.Error("a dry run wrote results")
		}
		stdout, stderr, status := u.try("tune --plan p.toml " + more)
		for _, want := range []string{"broken.star:1:", "cannot run on the CPU", `did you mean "rows"`, `did you mean "unroll"`} {
			if status != 2 || !strings.Contains(stderr, want) || !strings.Contains(stdout, "n=32") {
				t.Errorf("%s: status %d, want 2 and %q in:\n%s%s", more, status, want, stdout, stderr)
			}
		}
	}
	u.expectAnswer("SELECT group_concat(sizes || threads) FROM trial_details", `{"n":16}1,{"n":32}1`)
	if s := u.status("mine"); s.State != "finished" || len(s.Problems) != 6 || s.Problems[0].State != "error" || s.Problems[5].Winner == nil {
		t.Errorf("got %+v", s)
	}
	u.refused("status mien", `did you mean "mine"`)
	u.refused("tune sum --plan p.toml", "the plan lists the workloads")
	u.refused("tune sum --until 2001-01-01T07:00", "has passed")
}

func TestShardsCoverAPlanWithoutOverlap(t *testing.T) {
	u := newUser(t)
	u.write("p.toml", `workloads = [{ name = "sum", sizes.n = [1, 2, 3, 4, 4] }, { name = "sum", sizes.n = 5, weight = 4 }]`)
	var parts []string
	for i := range 2 {
		var d dryRun
		u.decode(fmt.Sprintf("tune --plan p.toml --dry-run --shard %d/2", i), &d)
		for _, p := range d.Problems {
			parts = append(parts, fmt.Sprint(i, ":", p.Sizes["n"]))
		}
	}
	if got := strings.Join(parts, " "); got != "0:5 1:1 1:2 1:3 1:4" {
		t.Errorf("got %s", got)
	}
}

func TestAThirdOfTheCandidatesCrashHangOrAnswerWronglyAndARightOneWins(t *testing.T) {
	u := newUser(t)
	u.writeKernel("faulty", `if (id == 2) *(volatile int *)0 = 1;
while (id == 5) pause();
if (id == 8) y[3] += 1;
if (id == 11) y[8] = 0;
if (id == 14) exit(0);
if (id % 3 != 2) for (volatile int i = 0; i < (id == 13 ? 2000 : 200000); i++) {}`, 15)
	const tune = "tune faulty.star --strategy exhaustive --threads 1 --timeout 2s"
	var summary tuner.Summary
	u.decode(tune, &summary)
	if o := summary.Outcomes[0]; o.Trials != 15 || o.Winner.Schedule.String() != "ID=13" || !o.Winner.Fresh {
		t.Errorf("got %+v, won by %+v", o, o.Winner)
	}
	u.expectAnswer("SELECT group_concat(schedule ->> 'ID' || ' ' || status) FROM trials WHERE status != 'ok'", "2 crash,5 timeout,8 wrong,11 wrong,14 crash")
	u.run(tune, "New trials: 0")
}

func TestARunThatHangsCanBeWatchedMakesOthersWaitAndObeysCtrlC(t *testing.T) {
	u := newUser(t)
	u.run("status --json", `"none"`)
	u.writeKernel("hangs", fmt.Sprintf(`if (id == 2) for (fclose(fopen(%q, "w"));;) pause();`, u.path("hung")), 6)
	const tune = "tune hangs.star --strategy exhaustive --threads 1 --budget 1h"
	first := u.background(tune + " --timeout 1h --name first")
	waitUntil(t, "the third kernel hangs", func() bool {
		_, err := os.Stat(u.path("hung"))
		return err == nil && u.status("").Problems[0].State == "tuning"
	})
	if s := u.status(""); s.State != "running" || s.Process != first.Process.Pid || s.Problems[0].New != 2 || *s.LeftSeconds > 3600 || *s.LeftSeconds < 3000 {
		t.Errorf("got %+v", s)
	}
	second := u.background(tune + " --name second")
	second.await(fmt.Sprintf("waiting for another tuner (process %d)", first.Process.Pid))
	waitUntil(t, "the status says so", func() bool { return strings.Contains(u.run("status"), "waiting: for another tuner") })
	u.run("status first", "Run first: running", "Also running: second")
	second.end(os.Kill)
	first.expectEnd(os.Interrupt, 130, "The run was interrupted")
	u.expectAnswer("SELECT group_concat(status) FROM trials", "ok,ok")
	u.run("status first", "Run first: interrupted", "stopped")
	if _, err := os.Stat("/proc/self"); err == nil { // elsewhere it takes half a minute of silence
		u.run("status second", "Run second: killed")
	}
}

// lockDatabase holds the write lock, as another program may.
func (u *user) lockDatabase() (release func()) {
	db, err := sqlx.Open("sqlite", "file:"+u.path("results/autotune.db")+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	must(u.t, err)
	tx, err := db.Begin()
	must(u.t, err)
	return func() {
		must(u.t, tx.Rollback())
		must(u.t, db.Close())
	}
}

func TestALockedDatabaseIsWaitedOutAndCtrlCStillWorks(t *testing.T) {
	u := newUser(t)
	u.writeKernel("plain", "", 5000)
	tune := u.background("tune plain.star --threads 1 --budget 1h")
	tune.await("best so far")
	release := u.lockDatabase()
	tune.await("database is locked")
	release()
	tune.await("going on")
	release = u.lockDatabase()
	tune.await("database is locked")
	tune.expectEnd(syscall.SIGTERM, 143, "The run was interrupted")
	release()
	u.expectAnswer("SELECT count(*) > 1 AND sum(status != 'ok') = 0 FROM trials", "1")
}

func TestADatabaseThatCannotGrowEndsTheRunCleanly(t *testing.T) {
	u := newUser(t)
	u.writeKernel("plain", "", 5000)
	tune := u.command("tune plain.star --threads 1 --trials 5000")
	limited := exec.Command("sh", append([]string{"-c", `ulimit -f 800 && exec "$@"`, "sh"}, tune.Args...)...)
	limited.Dir, limited.Env = tune.Dir, tune.Env
	output, _ := limited.CombinedOutput()
	if limited.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "earlier results are safe") || !strings.Contains(string(output), "best time") {
		t.Fatalf("%v:\n%s", limited.ProcessState, output)
	}
	u.expectAnswer("SELECT count(*) > 0 AND sum(status != 'ok') = 0 AND (SELECT * FROM pragma_integrity_check) = 'ok' FROM trials", "1")
	u.run("tune plain.star --threads 1 --trials "+u.ask("SELECT count(*) + 1 FROM trials"), "New trials: 1,")
}

func TestEachGPUHasAWorkerAndALostOneIsWaitedFor(t *testing.T) {
	u := newUser(t)
	driver := testenv.StandInDriver(t)
	t.Setenv("AUTOTUNE_STANDIN_DEVICES", "2")
	u.write("p.toml", `workloads = [{ name = "saxpy", sizes.n = [8, 16, 24] }]`)
	const tune = "tune --plan p.toml --device cuda:all --trials 1"
	makeRoom := driver.Fill(t, 1)
	running := u.background(tune)
	running.await("cuda:1: waiting for up to")
	bringBack := driver.Lose(t, 1)
	makeRoom()
	waitUntil(t, "the loss shows", func() bool { return strings.Contains(u.run("status"), "waiting: the device cannot be used") })
	bringBack()
	running.expectEnd(nil, 0, "cuda:1: ")
	u.expectAnswer("SELECT count(DISTINCT identity) || count(DISTINCT sizes) || group_concat(status) FROM trial_details", "23ok,ok,ok")
	u.run(tune, "New trials: 0")
	var d dryRun
	if u.decode("tune saxpy --device cuda:all --dry-run", &d); len(d.Problems) != 2 || d.Problems[1].Device != "cuda:1" {
		t.Errorf("one problem for two GPUs: %+v", d.Problems)
	}
}
