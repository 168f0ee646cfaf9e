package runner

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/exp/exp/results"
)

// JudgeContext lists the fields that one of a run's scorers was shown. It plans
// the run again, and fails if that no longer gives a scorer with the fingerprint.
func JudgeContext(archive *results.Archive, fingerprint string) ([]string, error) {
	var o Options
	if err := json.Unmarshal(archive.Manifest.Options, &o); err != nil {
		return nil, err
	}
	if _, err := os.Stat(o.Dir); err != nil {
		o.Dir = "." // the project has moved
	}
	fields, err := withJob(o, archive, func(j *job) (*[]string, error) {
		for _, a := range j.arms {
			for _, s := range a.scorers {
				if s.Fingerprint == fingerprint {
					return &s.Context, nil
				}
			}
		}
		return nil, errors.New("its rubric or settings have changed")
	})
	if err != nil {
		return nil, err
	}
	return *fields, nil
}
