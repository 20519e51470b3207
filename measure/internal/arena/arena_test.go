package arena

import (
	"errors"
	"testing"

	"github.com/autotune/autotune/measure/internal/backend"
)

func TestAShortageIsTheMachinesOnlyIfTheRequestIsModest(t *testing.T) {
	for _, test := range []struct {
		size, held, available int64
		want                  error
	}{
		{10, 10, 50, nil}, {70, 10, 80, nil}, {10, 10, 5, backend.ErrUnavailable},
		{70, 10, 60, ErrTooLarge}, {95, 10, 200, ErrTooLarge}, {-1, 0, 100, ErrTooLarge},
	} {
		if err := checkRoom(test.size, test.held, 100, test.available); !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
