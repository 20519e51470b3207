package jsonfile

import "testing"

func TestAWrongTypeIsNamedAsTheFileSpellsIt(t *testing.T) {
	type Timing struct {
		Median float64 `json:"time_us"`
	}
	var config struct{ Kernels []struct{ Timing } }
	err := Decode([]byte("{\"kernels\": [\n{\"time_us\": \"n/a\"}]}"), &config)
	if want := `line 2, column 17: "time_us" cannot be a JSON string`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
