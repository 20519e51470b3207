package report

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/autotune/autotune/store"
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)

// fileStem names the files of a problem and device. The readable part is safe in
// any file system, shell or URL, and the hash keeps apart what that part does not.
func fileStem(study store.Study) string {
	kind, _, _ := strings.Cut(study.Target, ":")
	readable := strings.ToLower(study.Workload + "-" + strings.ReplaceAll(study.Settings(), "=", "_"))
	readable = unsafeInName.ReplaceAllString(readable, "-")
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", study.Workload, study.Settings(), study.DeviceLabel()))
	return strings.TrimLeft(fmt.Sprintf("%s-%s-%x", strings.Trim(readable[:min(len(readable), 80)], "-"), kind, identity[:4]), "-")
}

// writeFile leaves an earlier file as it was if it fails.
func writeFile(dir, name string, content []byte) error {
	temporary := filepath.Join(dir, "."+rand.Text())
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		if err = os.WriteFile(temporary, content, 0o666); err == nil {
			err = os.Rename(temporary, filepath.Join(dir, name))
		}
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(temporary)
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w; name a writable folder with --out", filepath.Join(dir, name), err)
}
