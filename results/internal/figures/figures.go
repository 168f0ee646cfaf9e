// Package figures has the records of the small files that stand in for a run's
// journal and episodes. They hold numbers, ids and hashes, and no text.
package figures

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strconv"
)

// A Trial is a row of a tally. Its lists go by the arm's dimensions.
type Trial struct {
	Episode string            `json:"episode"`
	Arm     string            `json:"arm"`
	Repeat  int               `json:"repeat"`
	Groups  map[string]string `json:"groups,omitempty"`
	// Scores has null where there is none.
	Scores []*float64 `json:"scores"`

	Failed     bool `json:"failed,omitempty"`
	Unfinished bool `json:"unfinished,omitempty"`
	Outage     bool `json:"outage,omitempty"`
	Redrawn    bool `json:"redrawn,omitempty"`
	// Untested is set for a case that no check applied to.
	Untested string    `json:"untested,omitempty"`
	Rejected int       `json:"rejected,omitempty"`
	Unscored int       `json:"unscored,omitempty"`
	Errored  []bool    `json:"errored,omitempty"`
	Partial  []float64 `json:"partial,omitempty"`
	Exempt   []bool    `json:"exempt,omitempty"`
	Position []float64 `json:"position,omitempty"`

	Quotes   int     `json:"quotes,omitempty"`
	NotFound int     `json:"quotes_not_found,omitempty"`
	Millis   float64 `json:"ms,omitempty"`
	Length   int     `json:"length,omitempty"`
	// Output and Requests are hashes.
	Output   uint64 `json:"output,omitempty,string"`
	Requests uint64 `json:"requests,omitempty,string"`
}

// An Episode has, by hash, the size of each text that may tell it from the others.
type Episode struct {
	ID    string         `json:"episode"`
	Texts map[uint64]int `json:"texts"`
}

// Hash is the same in every process and release.
func Hash(texts ...string) uint64 {
	h := sha256.New()
	var buffer [512]byte // so that a large text is not copied whole
	for _, text := range texts {
		h.Write(append(strconv.AppendInt(buffer[:0], int64(len(text)), 10), ':'))
		for text != "" {
			n := copy(buffer[:], text)
			h.Write(buffer[:n])
			text = text[n:]
		}
	}
	return binary.BigEndian.Uint64(h.Sum(buffer[:0]))
}

// SetValues takes scores with NaN for none.
func (t *Trial) SetValues(values []float64) {
	t.Scores = make([]*float64, len(values))
	for i := range values {
		if !math.IsNaN(values[i]) {
			t.Scores[i] = &values[i]
		}
	}
}

// Values gives the scores with NaN for none.
func (t *Trial) Values() []float64 {
	values := make([]float64, len(t.Scores))
	for i, score := range t.Scores {
		values[i] = math.NaN()
		if score != nil {
			values[i] = *score
		}
	}
	return values
}

// Fits reports whether the trial's lists are those of an arm with so many dimensions.
func (t *Trial) Fits(dimensions int) bool {
	fits := func(n int, absent bool) bool { return absent || n == dimensions }
	return len(t.Scores) == dimensions && t.Unscored >= 0 && t.Unscored <= dimensions &&
		fits(len(t.Errored), t.Errored == nil) && fits(len(t.Partial), t.Partial == nil) &&
		fits(len(t.Exempt), t.Exempt == nil) && fits(len(t.Position), t.Position == nil)
}
