package report

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/store"
)

const hostile = `<script>it's $(x)`

func pageFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.tuned(hostile, 8)
	must(t, f.db.RaiseLimits(f.study.ID, store.Limits{BytesPerSecond: 2.5e9}))
	f.track("<img src=x>", 5, 5, 10, 0)
	f.begin("=cmd()", "cuda:sm_90", 1)
	for i := range 48 {
		tile, on := i/2, i%2 == 0
		f.add(passing(fmt.Sprintf(`{"mode":"a 'b'","registerize":%v,"tile":%d}`, on, tile%12+100*(tile/12)), float64(10+tile%12*10), int64(60-tile), int64(1024*(1+tile%3))))
	}
	f.begin("hopeless", "cpu:avx2", 1)
	f.add(store.Trial{Schedule: scheduleOf(0, true), Status: "crash", Message: "SIGSEGV"})
	return f
}

func TestThePageInABrowser(t *testing.T) {
	b := openPage(t, pageFixture(t).write())
	b.screenshot("opened")
	for _, step := range []func(*browser){answersAtAGlance, exploresTheFront, sortsAndFilters, quotesItsCommands, explainsAProblemWithoutAWinner} {
		step(b)
	}
}

func answersAtAGlance(b *browser) {
	b.want("#winners tbody tr:nth-child(1)", hostile, "2.00 µs", "5.00×", "80%", "tile=4", "1.50×")
	b.want("#winners tbody tr:nth-child(2)", "=cmd()", "unknown", "not timed again", "levelled off")
	b.want("#roofline svg text", hostile+" 80%", "Bandwidth (GB/s)")
	b.want("#commits tbody", "c2 <img src=x>", "+100.0% slower", "broken")
	b.want("#problem .tile", "2.00 GB/s of the 2.50 GB/s")
	b.want("#registerization", "1.50×", "1 faster", "timed side by side")
	b.want("#failures", "1 of 4 trials failed", "<b>y[3]</b> is off")
	b.want("#setting", "abc123")
	b.wantExactly("main script, main img, #failures b b", "")
}

func exploresTheFront(b *browser) {
	b.want("#pareto svg text.axis", "Scratch memory (B)", "Time, log scale")
	b.wantExactly("[data-name=front] td:first-child", "1.00 µs|9.00 µs")
	b.set("select[name=Across]", "Code size")
	b.want("#pareto svg text.axis", "Code size (B)")
	b.wantExactly("[data-name=front] td:first-child", "1.00 µs|3.00 µs|9.00 µs")
	b.want("#trial", "Trial 2 (winner", scheduleOf(4, true))
	b.hover("#pareto svg[role=img] .square")
	b.want("#tip:not([hidden])", "Trial 1 (default", "9.00 µs ±2.0%", "tile=0")
	b.click("#pareto svg[role=img] .square")
	b.wantExactly("#trial .source", "if (a <b && c) "+scheduleOf(0, true))
	b.screenshot("clicked")
	b.set("select[name=Show]", "within 4")
	b.wantExactly("#pareto .legend span", "winner|front|winner timed again")
}

func sortsAndFilters(b *browser) {
	b.click("#winners th:nth-child(3) button")
	b.click("#winners th:nth-child(3) button")
	b.wantExactly("#winners td a", "=cmd()|"+hostile+"|hopeless")
	b.set("#winners input", "CMD")
	b.wantExactly("#winners td a", "=cmd()")
	b.click("#winners tbody tr")
	b.want("#problem .tile", "this limit is not in the database")
	b.want("#knobs tbody tr:first-child", "tile")
	b.want("#registerization", "24 tie (within noise)")
	b.set("[data-name=trials] input", "registerize=off time >= 110us tile<100")
	b.wantExactly("[data-name=trials] td:first-child", "22|24")
	b.click("[data-name=trials] tbody tr")
	b.want("#trial", "Trial 22")
}

// quotesItsCommands has a shell say what words it reads.
func quotesItsCommands(b *browser) {
	wordsOf := func(selector string) []string {
		words, err := exec.Command("sh", "-c", `autotune() { printf '%s\n' "$@"; }; `+b.text(selector)).Output()
		must(b.t, err)
		return strings.Split(strings.TrimSpace(string(words)), "\n")
	}
	want := []string{"compile", "=cmd().star", "--set", "n=1", "--target", "cuda:sm_90", "--emit", "source", "--schedule", `mode="a 'b'",registerize=off,tile=10`}
	if got := wordsOf("#trial .compile"); !slices.Equal(got, want) {
		b.t.Errorf("got %q, want %q", got, want)
	}
	b.set("select[name=Problem]", hostile)
	if got := wordsOf("#trial .tune"); got[1] != hostile+".star" || !slices.Equal(got[len(got)-4:], []string{"--knob", "registerize=on", "--knob", "tile=4"}) {
		b.t.Errorf("got %q", got)
	}
}

func explainsAProblemWithoutAWinner(b *browser) {
	b.set("select[name=Problem]", "hopeless")
	b.want("#problem", "No schedule passed.", "SIGSEGV")
	b.screenshot("hopeless")
}
