package dataset

import "os"

// Each visits the records of a file or folder that [Open] reads, as they stand:
// one in a file may have no ID, or that of another.
func Each(path string, visit func(Episode) error) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readFile(path, visit)
	}
	set, err := Open(path)
	if err != nil {
		return err
	}
	defer set.Close()
	for e, err := range set.All() {
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
