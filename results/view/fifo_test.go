//go:build unix

package view_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/exp/exp/results"
)

func TestALinkToAPipeIsSkippedUnread(t *testing.T) {
	root, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pipe")
	sound, linked := archive(t, root, 1, "e").Manifest.ID, archive(t, root, 2, "e")
	manifest := linked.Path(results.ManifestFile)
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.Remove(manifest), os.Symlink(pipe, manifest)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/", "/trend"} {
		if _, body := get(root, path); !strings.Contains(body, `href="/runs/`+sound) || !strings.Contains(body, "skipped "+linked.Manifest.ID) {
			t.Errorf("%s does not show one run and skip the other", path)
		}
	}
}
