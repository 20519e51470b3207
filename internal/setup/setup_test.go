package setup

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func create(t *testing.T, path string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	resolved, _ := regularFile(path)
	return resolved
}

func TestNVRTCIsFoundInCondaToolkitAndWheelsInThatOrder(t *testing.T) {
	root := t.TempDir()
	t.Setenv("AUTOTUNE_NVRTC", "")
	t.Setenv("CONDA_PREFIX", root+"/conda")
	t.Setenv("CUDA_HOME", root+"/toolkit")
	t.Setenv("CUDA_PATH", "")
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("PATH", root+"/venv/bin")
	want := []string{
		create(t, root+"/conda/lib/libnvrtc.so.12"),
		create(t, root+"/toolkit/lib64/libnvrtc.so.13"),
		create(t, root+"/venv/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13"),
		create(t, root+"/venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
	}
	create(t, root+"/conda/lib/libnvrtc.so.11")
	if found, _ := NVRTC(""); !slices.Equal(found[:min(len(found), 4)], want) {
		t.Errorf("got %q, want %q", found, want)
	}
	for _, setting := range []string{want[1], root + "/toolkit/lib64", root + "/toolkit"} {
		if found, _ := NVRTC(setting); !slices.Equal(found, want[1:2]) {
			t.Errorf("with %s, got %q", setting, found)
		}
	}
}

func TestCCSettingsComeFirstAndMayHaveArguments(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	for _, name := range []string{"cc", "theirs", "ours"} {
		create(t, filepath.Join(folder, name))
	}
	for _, test := range []struct {
		ours, theirs string
		want         []string
	}{
		{"", "", []string{folder + "/cc"}},
		{"", "theirs", []string{folder + "/theirs"}},
		{"ours -m64", "theirs", []string{folder + "/ours", "-m64"}},
	} {
		t.Setenv("AUTOTUNE_CC", test.ours)
		t.Setenv("CC", test.theirs)
		if got, err := CC(""); !slices.Equal(got, test.want) {
			t.Errorf("got %q, %v; want %q", got, err, test.want)
		}
	}
}
