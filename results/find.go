package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// IDs lists the archives under root by their folders alone, the oldest day first.
func IDs(root string) ([]string, error) {
	days, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, day := range days {
		if !isDate(day.Name()) || !day.IsDir() {
			continue
		}
		runs, err := os.ReadDir(filepath.Join(root, day.Name()))
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			if run.IsDir() {
				ids = append(ids, day.Name()+"/"+run.Name())
			}
		}
	}
	return ids, nil
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

// Find opens the archive that ref names: an id, a unique prefix of an id or of
// a folder's name, a date (its newest run), "latest", or a folder's path.
func Find(root, ref string) (*Archive, error) {
	if _, err := os.Stat(filepath.Join(ref, ManifestFile)); err == nil {
		return Open(ref)
	}
	ids, err := IDs(root)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("there are no runs in %s", root)
	}
	ref = strings.TrimSuffix(ref, "/")
	if ref == "latest" {
		return newest(root, ids)
	}
	matches := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id != ref && path.Base(id) != ref })
	if len(matches) == 0 {
		matches = slices.DeleteFunc(ids, func(id string) bool {
			return !strings.HasPrefix(id, ref) && !strings.HasPrefix(path.Base(id), ref)
		})
	}
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf("no run in %s matches %q", root, ref)
	case len(matches) == 1:
		return Open(filepath.Join(root, matches[0]))
	case isDate(ref):
		return newest(root, matches)
	}
	return nil, fmt.Errorf("%q matches %d runs, such as %s", ref, len(matches), strings.Join(matches[max(0, len(matches)-5):], ", "))
}

// newest passes over folders that never got a manifest, but not over a damaged
// run: the one before it is not what was asked for.
func newest(root string, ids []string) (*Archive, error) {
	var best *Archive
	var damage error
	var damaged time.Time
	for i, id := range slices.Backward(ids) {
		dir := filepath.Join(root, id)
		a, err := Open(dir)
		if err == nil && (best == nil || a.Manifest.Started.After(best.Manifest.Started)) {
			best = a
		} else if info, statErr := os.Stat(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && statErr == nil && info.ModTime().After(damaged) {
			damage, damaged = err, info.ModTime()
		}
		if dayEnds := i == 0 || path.Dir(ids[i-1]) != path.Dir(id); dayEnds && (best != nil || damage != nil) {
			break
		}
	}
	if best == nil || damaged.After(best.Manifest.Started) {
		return nil, cmp.Or(damage, fmt.Errorf("there are no runs in %s", root))
	}
	return best, nil
}
