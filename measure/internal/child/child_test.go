package child

import (
	"context"
	"testing"
	"time"
)

// slowToClose echoes, and takes longer to close than a child is given as a rule.
type slowToClose struct{}

func (slowToClose) Handle(_ context.Context, request int) int { return request }
func (slowToClose) Close()                                    { time.Sleep(4 * cleanUpTime) }

func init() { Serve("slow", slowToClose{}) }

func TestOnlyAWrappedChildMayCloseSlowly(t *testing.T) {
	for prefix, endsWell := range map[string]bool{"": false, "env": true} {
		t.Setenv("AUTOTUNE_SLOW_PREFIX", prefix)
		p, err := Start[int, int]("slow")
		if err != nil {
			t.Fatal(err)
		}
		if reply, err := p.Call(t.Context(), time.Minute, 7); reply != 7 || err != nil {
			t.Fatalf("the reply is %d, %v", reply, err)
		}
		p.Stop()
		if err := p.AwaitExit(t.Context()); err != nil {
			t.Fatal(err)
		}
		if state := p.cmd.ProcessState; state.Success() != endsWell {
			t.Errorf("under the prefix %q, the child ended with %v", prefix, state)
		}
	}
}
