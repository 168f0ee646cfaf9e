package online

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/internal/mask"
)

// mostIDs is how many of the latest traces a service knows by their ids.
const mostIDs = 100_000

var idSeed = maphash.MakeSeed()

// storedIDs are those of the latest traces in the results folder, whichever process stored them.
type storedIDs struct {
	recent[uint64, bool] // by a hash
	// read is how far each archive had been read at readAt.
	read   map[string]int64
	readAt time.Time
}

// storedAs returns the id, or its stand-in, if a trace is stored under that, and else "".
func (s *Service) storedAs(id string) string {
	standIn := s.standIn(id)
	s.ids.Lock()
	defer s.ids.Unlock()
	if time.Since(s.ids.readAt) >= time.Second {
		s.ids.catchUp(s.options.Results)
	}
	for _, stored := range []string{id, standIn} {
		if _, known := s.ids.get(maphash.String(idSeed, stored)); known {
			return stored
		}
	}
	return ""
}

// catchUp reads what the archives have gained. What it cannot read costs a second scoring at worst.
func (m *storedIDs) catchUp(root string) {
	var period results.Period
	if m.read == nil {
		m.read = map[string]int64{}
	} else { // older archives no longer grow
		period.First = results.LocalDay(m.readAt.AddDate(0, 0, -2))
	}
	archives, _, _ := results.TraceArchives(root, period)
	var latest []string
	for _, a := range slices.Backward(archives) {
		if len(latest) >= mostIDs && period.First == "" && time.Since(a.Manifest.Started) > 4*24*time.Hour {
			break
		}
		var ids []string
		ids, m.read[a.Dir], _ = a.TraceIDs(m.read[a.Dir])
		latest = slices.Concat(ids[max(len(ids)+len(latest)-mostIDs, 0):], latest)
	}
	for _, id := range latest {
		m.put(maphash.String(idSeed, id), true, mostIDs)
	}
	m.readAt = time.Now()
}

// appendOnce stores a trace, unless a retry that ran beside it has done so.
func (s *Service) appendOnce(t *results.Trial) (isNew bool, err error) {
	s.ids.Lock()
	defer s.ids.Unlock()
	key := maphash.String(idSeed, t.Episode)
	if _, known := s.ids.get(key); known {
		return false, nil
	}
	if err := s.append(t); err != nil {
		return false, err
	}
	s.ids.put(key, true, mostIDs)
	return true, nil
}

// standIn replaces an id that holds personal data. Masked ids would all be one, and a plain hash would let any reader confirm a guess.
func (s *Service) standIn(id string) string {
	hash := hmac.New(sha256.New, []byte(s.idKey()))
	hash.Write([]byte(id))
	return fmt.Sprintf("masked-%.12x", hash.Sum(nil))
}

// readIDKey keeps the key in the results folder, which is all that restarts and replicas are sure to share.
func (s *Service) readIDKey() string {
	key, err := mask.KeyIn(filepath.Join(s.options.Results, ".ids.key"))
	if err != nil {
		s.warn("the stand-ins for masked ids will not outlast this process", err)
		return rand.Text()
	}
	return key
}

var randomID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i:masked-[\da-f]{24}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32,}(-[\da-f]{16}(-[\da-f]{4})?)?)$`)
})

// isRandom reports an id that holds nothing to search for. Sixteen digits may be a card's number.
func isRandom(id string) bool {
	return randomID().MatchString(id) || results.AsAlias(id) != "" && strings.Trim(id, "0123456789") != ""
}
