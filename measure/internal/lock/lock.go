// Package lock keeps two processes from timing on one device. The system drops
// the lock when its holder ends, however it ends.
package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// File is a lock that counts its holders within a process.
type File struct {
	Path string
	// Waiting is told, once for each wait, who has the lock.
	Waiting func(holder string)

	mutex   sync.Mutex
	file    *os.File
	holders int
}

// Acquire waits until this process has the lock.
func (l *File) Acquire(ctx context.Context) (release func(), err error) {
	for announced := false; ; announced = true {
		switch err := l.try(); {
		case err == nil:
			return sync.OnceFunc(l.release), nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, err
		case !announced:
			l.Waiting(l.holder())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (l *File) try() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.holders == 0 {
		file, err := open(l.Path)
		if err != nil {
			return err
		}
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			file.Close()
			return err
		}
		_, _ = fmt.Fprintf(file, "%-10d", os.Getpid()) // only for the message of whoever waits
		l.file = file
	}
	l.holders++
	return nil
}

// open shares the file among users. In a sticky folder, O_CREATE is refused on another user's file.
func open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		_ = file.Chmod(0o666) // whatever the umask
	} else if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
	}
	return file, err
}

func (l *File) holder() string {
	text, _ := os.ReadFile(l.Path)
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		return fmt.Sprintf("another tuner (process %d)", pid)
	}
	return "another tuner"
}

func (l *File) release() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.holders--; l.holders == 0 {
		l.file.Close()
	}
}
