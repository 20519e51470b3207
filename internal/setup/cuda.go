package setup

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// NVRTCFix says how to get NVRTC.
const NVRTCFix = "install it (conda install -c conda-forge cuda-nvrtc, pip install nvidia-cuda-nvrtc-cu12, " +
	"or the CUDA toolkit), or set AUTOTUNE_NVRTC to libnvrtc.so or its folder"

var (
	libraryFolders = []string{"lib64", "lib", "targets/*/lib", "lib/*-linux-gnu"}
	wheelFolders   = []string{"lib/python3*/*-packages/nvidia/cu1[23]/lib", "lib/python3*/*-packages/nvidia/cuda_nvrtc/lib"}
	nvrtcNames     = []string{"libnvrtc.so.13", "libnvrtc.so.12"}
)

// NVRTC lists the NVRTC 12 and 13 libraries of this machine, best first. A
// setting (else $AUTOTUNE_NVRTC) that names a library, its folder or its prefix
// rules out all others.
func NVRTC(setting string) ([]string, error) {
	folders := slices.Concat(libraryFolders, wheelFolders)
	if setting = cmp.Or(setting, os.Getenv("AUTOTUNE_NVRTC")); setting != "" {
		if found := find([]string{setting}, []string{"."}, []string{"."}); len(found) > 0 {
			return found, nil
		}
		if found := find([]string{setting}, append(folders, "."), nvrtcNames); len(found) > 0 {
			return found, nil
		}
		return nil, &Error{fmt.Sprintf("no NVRTC 12 or 13 at %q", setting), NVRTCFix}
	}
	found := find(prefixes(), folders, nvrtcNames)
	for _, path := range find(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), []string{"."}, nvrtcNames) {
		if !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	if len(found) == 0 {
		return nil, &Error{"NVRTC, the CUDA run-time compiler, was not found", NVRTCFix}
	}
	return found, nil
}

// Nvdisasm returns the path of the CUDA disassembler.
func Nvdisasm() (string, error) {
	if path, err := exec.LookPath("nvdisasm"); err == nil {
		return path, nil
	}
	folders := []string{"bin", "lib/python3*/*-packages/nvidia/cu1[23]/bin", "lib/python3*/*-packages/triton/backends/nvidia/bin"}
	if found := find(prefixes(), folders, []string{"nvdisasm"}); len(found) > 0 {
		return found[0], nil
	}
	return "", &Error{"nvdisasm was not found", "install it (conda install -c conda-forge cuda-nvdisasm, or the CUDA toolkit)"}
}

// CUDAInclude returns the folder that holds cuda.h.
func CUDAInclude() (string, error) {
	if found := find(prefixes(), []string{"include", "targets/*/include"}, []string{"cuda.h"}); len(found) > 0 {
		return filepath.Dir(found[0]), nil
	}
	return "", &Error{"cuda.h was not found", "install it (conda install -c conda-forge cuda-cudart-dev, or the CUDA toolkit)"}
}

// prefixes lists where CUDA or a Python environment may be installed, most explicit first.
func prefixes() []string {
	var list []string
	for _, name := range []string{"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV"} {
		list = append(list, os.Getenv(name))
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			list = append(list, filepath.Dir(filepath.Clean(folder)))
		}
	}
	if home, err := os.UserHomeDir(); err == nil {
		list = append(list, filepath.Join(home, ".local"))
	}
	versioned, _ := filepath.Glob("/usr/local/cuda-*")
	slices.Reverse(versioned)
	return slices.Concat(list, []string{"/usr/local/cuda"}, versioned, []string{"/opt/cuda", "/opt/conda", "/usr/local", "/usr"})
}

// find returns the distinct files root/folder/name, as absolute paths with links
// resolved. Folders are patterns.
func find(roots, folders, names []string) []string {
	var found []string
	for _, root := range roots {
		if root == "" {
			continue
		}
		root, _ = filepath.Abs(root)
		for _, folder := range folders {
			for _, name := range names {
				matches, _ := filepath.Glob(filepath.Join(root, folder, name))
				for _, match := range matches {
					if path, ok := regularFile(match); ok && !slices.Contains(found, path) {
						found = append(found, path)
					}
				}
			}
		}
	}
	return found
}

func regularFile(path string) (resolved string, ok bool) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	info, err := os.Stat(resolved)
	return resolved, err == nil && info.Mode().IsRegular()
}
