package results

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// excerptFile holds the part of the summary that listings read. An audit's
// summary runs to hundreds of kilobytes, too much to read a thousand of.
const excerptFile = ".listing.json"

type excerpt struct {
	Format int `json:"format"`
	// SummarySize tells whether the summary is still the one that this came from.
	SummarySize int64        `json:"summary_size"`
	Status      Status       `json:"status"`
	Overall     *Delta       `json:"overall"`
	Arms        []ArmSummary `json:"arms"`
	Models      []RoleModel  `json:"models"`
	Usage       Usage        `json:"usage"`
}

func (r *Report) excerpt() excerpt {
	e := excerpt{Format: Format, Status: r.Status, Models: r.Models, Usage: r.Usage}
	if r.Comparison != nil {
		e.Overall = r.Overall
	}
	for _, a := range r.Arms {
		levels := slices.Clone(a.Levels)
		for i := range levels {
			levels[i].Worst = nil
		}
		e.Arms = append(e.Arms, ArmSummary{Name: a.Name, Label: a.Label, Failed: a.Failed, Levels: levels})
	}
	return e
}

func (a *Archive) saveExcerpt(r *Report) error {
	summary, err := os.Stat(a.Path(SummaryFile))
	if err != nil {
		return err
	}
	e := r.excerpt()
	e.SummarySize = summary.Size()
	return a.WriteFile(excerptFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(e) })
}

// readSummary returns at least the fields of an excerpt. It goes to the journal
// for a run that has not ended.
func readSummary(dir string) (map[string]gjson.Result, error) {
	summary := filepath.Join(dir, SummaryFile)
	if info, err := os.Stat(summary); !errors.Is(err, fs.ErrNotExist) {
		if fields, stale := readFields(filepath.Join(dir, excerptFile)); err == nil && stale == nil && fields["summary_size"].Int() == info.Size() {
			return fields, nil
		}
		return readFields(summary)
	}
	a, err := Open(dir)
	if err != nil {
		return nil, err
	}
	if a.Manifest.Kind == Traces { // its journal may be huge, and never gets a summary
		status := map[bool]Status{false: Complete, true: Running}[a.running()]
		return gjson.Parse(`{"status":"` + string(status) + `"}`).Map(), nil
	}
	r, err := a.Report()
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	err = WriteJSON(&text, r.excerpt())
	return gjson.Parse(text.String()).Map(), err
}
