package measure_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/autotune/autotune/measure"
)

func TestEnergyIsTheCountersRiseForEachCall(t *testing.T) {
	b := cudaBench(t, measure.Cold)
	b.driver.WithNVML(t)
	result := must(b.session(measure.SessionOptions{}).Energy(t.Context(), b.doublers(double)[0]))
	if result.Status != measure.StatusOK || math.Abs(result.Joules-0.007) > 1e-8 {
		t.Errorf("got %+v, want the 7 mJ of one launch", result)
	}
}

func TestADeviceWithoutAnEnergyCounterSaysWhy(t *testing.T) {
	wantSetupError(t, cpuBench(t, doubling).device.CheckEnergy(), "on the CPU", "leave it out")
	b := cudaBench(t, measure.Cold)
	t.Setenv("AUTOTUNE_NVML", filepath.Join(t.TempDir(), "absent.so"))
	wantSetupError(t, b.device.CheckEnergy(), "absent.so", "AUTOTUNE_NVML")
	t.Setenv("AUTOTUNE_STANDIN_NO_ENERGY", "1")
	b.driver.WithNVML(t)
	wantSetupError(t, b.device.CheckEnergy(), "Not Supported", "Volta")
}
