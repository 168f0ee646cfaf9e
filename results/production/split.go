package production

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/match"
	"github.com/exp/exp/results/words"
)

// A split gathers the numbers of each conversation, for a comparison of versions.
type split struct {
	by, dimension string
	versions      []version
	places        map[string]int // in versions, by each spelling met and by the folded one
	operations    map[string]*operation
	untagged      int
	// loose counts the traces that have no conversation's id.
	loose int
}

// A version is one value of the field that splits the traces.
type version struct {
	name  string
	first time.Time
	// rank is its place by age.
	rank int
}

// An operation has a cell in each of its conversations for each of its measures.
type operation struct {
	measures      []liveMeasure
	conversations map[uint64]*conversation
	// grouped reports that some trace has a conversation's id.
	grouped bool
}

// A liveMeasure is one figure of a trace. Each judge of a scorer has its own, so unlike scores are never subtracted.
type liveMeasure struct {
	results.Dimension
	scorer, fingerprint, served string
}

// The measures that every operation has come first.
const (
	liveUnanswered = iota
	liveLatency
	liveCost
)

var fixedMeasures = []liveMeasure{
	liveUnanswered: {Dimension: results.Dimension{Name: "failed or blocked", Scale: results.PassFail, Better: results.Lower}},
	liveLatency:    {Dimension: trafficMeasures[latencyMeasure]},
	liveCost:       {Dimension: trafficMeasures[costMeasure]},
}

// A conversation is the traces of one operation that share an id, or one trace that has none.
type conversation struct {
	// draw is a hash of the id, which stands in for a random number.
	draw uint64
	// start is the time of the first trace, in nanoseconds, and version is that trace's.
	start   int64
	version int
	// mixed reports that a later trace had another version.
	mixed bool
	// traces leaves out those that were refused for their input.
	traces, unanswered int32
	cells              []cell
}

// A cell adds up a conversation's values of one measure.
type cell struct {
	sum float64
	n   int32
	// unanswered is how many of the n are of traces that gave no answer, errors how often the scorer gave
	// no score, and atCap how often that was for the daily cap.
	unanswered, errors, atCap int32
}

func newSplit(by, dimension string) *split {
	return &split{by: by, dimension: dimension, places: map[string]int{}, operations: map[string]*operation{}}
}

func (s *split) label(version int) string { return s.by + " " + s.versions[version].name }

// order puts the oldest version first, and the traces without any last.
func (s *split) order(x, y int) int {
	if x < 0 || y < 0 {
		return y - x
	}
	return s.versions[x].rank - s.versions[y].rank
}

// rank orders the versions by their first traces. Which of v1 and v2 got the first
// trace of a day is luck, so there the lower number is the older.
func (s *split) rank() {
	var list []*version
	for i := range s.versions {
		list = append(list, &s.versions[i])
	}
	slices.SortFunc(list, func(x, y *version) int { return cmp.Or(x.first.Compare(y.first), cmp.Compare(x.name, y.name)) })
	number := regexp.MustCompile(`\d+`)
	padded := func(name string) string {
		return number.ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	older := func(x, y *version) bool {
		return x.first.Sub(y.first) < 24*time.Hour && number.ReplaceAllString(x.name, "") == number.ReplaceAllString(y.name, "") && padded(x.name) < padded(y.name)
	}
	for i := range list {
		for j := i; j > 0 && older(list[j], list[j-1]); j-- {
			list[j], list[j-1] = list[j-1], list[j]
		}
	}
	for i, v := range list {
		v.rank = i
	}
}

// add counts a trace, and returns the place of its version, or -1 if it has none.
func (s *split) add(t results.Trace) (int, error) {
	if s.by == "" {
		return -1, nil
	}
	v, err := s.versionOf(t.Trial)
	if v < 0 {
		s.untagged++
		return v, err
	}
	op := s.operations[t.Operation()]
	if op == nil {
		op = &operation{measures: slices.Clone(fixedMeasures), conversations: map[uint64]*conversation{}}
		s.operations[t.Operation()] = op
	}
	id := "trace " + t.Episode
	if t.Conversation != "" {
		id, op.grouped = "conversation "+t.Conversation, true
	} else {
		s.loose++
	}
	hash := sha256.Sum256([]byte(id))
	draw, at := binary.BigEndian.Uint64(hash[:]), t.Time.UnixNano()
	c := op.conversations[draw]
	if c == nil {
		c = &conversation{draw: draw, start: at, version: v, cells: make([]cell, len(op.measures))}
		op.conversations[draw] = c
	}
	c.mixed = c.mixed || v != c.version
	if at < c.start {
		c.start, c.version = at, v
	}
	op.count(c, t, s.dimension)
	return v, nil
}

func (s *split) versionOf(t *results.Trial) (int, error) {
	const most = 30
	value, _ := fieldOf(t, s.by)
	v, met := s.places[value]
	if !met {
		folded := match.Text(match.Value(value))
		if folded == "" {
			return -1, nil
		}
		if v, met = s.places[folded]; !met {
			v, s.versions = len(s.versions), append(s.versions, version{name: match.Value(value), first: t.Time})
		}
		s.places[value], s.places[folded] = v, v
	}
	if len(s.versions) > most {
		return -1, fmt.Errorf("%q has over %d values, which is too many versions to compare; narrow them with --since or --where", s.by, most)
	}
	if t.Time.Before(s.versions[v].first) {
		s.versions[v] = version{name: match.Value(value), first: t.Time}
	}
	return v, nil
}

func (op *operation) count(c *conversation, t results.Trace, dimension string) {
	// What a user typed is not the version's doing.
	if slices.ContainsFunc(t.Guardrails, func(did results.Intervention) bool {
		return did.On == "input" && (did.Action == results.Block || did.Action == results.Template)
	}) {
		return
	}
	var unanswered int32
	if t.Failure != "" || t.Blocked() {
		unanswered = 1
	}
	c.traces++
	c.unanswered += unanswered
	add := func(measure int, v float64) {
		if !math.IsNaN(v) {
			into := c.cell(measure)
			into.sum, into.n, into.unanswered = into.sum+v, into.n+1, into.unanswered+unanswered
		}
	}
	add(liveUnanswered, float64(unanswered))
	if t.Millis > 0 {
		add(liveLatency, t.Millis)
	}
	if cost := results.PaidFor(t.Calls).Cost; cost != nil && len(t.Calls) > 0 {
		add(liveCost, 1000**cost)
	}
	for i := range t.Scorings {
		s := &t.Scorings[i]
		scorer := scorerOf(t.Archive, s)
		if scorer == nil {
			continue
		}
		for _, d := range scorer.Dimensions {
			if d.Name != cmp.Or(dimension, scorer.Lead().Name) {
				continue
			}
			if v := meanScore(s, d.Name); !math.IsNaN(v) {
				add(op.place(liveMeasure{d, s.Scorer, s.Fingerprint, servedModel(s)}), v)
			}
			if s.Error != "" { // which may name no model
				into := c.cell(op.place(liveMeasure{d, s.Scorer, s.Fingerprint, ""}))
				into.errors++
				if s.Error == results.AtCap {
					into.atCap++
				}
			}
		}
	}
	for _, name := range t.Awaited() { // so that it is missed if it never scores
		for _, s := range t.Archive.Manifest.Arms[0].Scorers {
			if s.Name == name && dimension == "" {
				op.place(liveMeasure{s.Lead(), name, s.Fingerprint, ""})
			}
		}
	}
}

func (op *operation) place(m liveMeasure) int {
	if !slices.Contains(op.measures, m) {
		op.measures = append(op.measures, m)
	}
	return slices.Index(op.measures, m)
}

// cell makes room for a measure that is newer than the conversation.
func (c *conversation) cell(measure int) *cell {
	c.cells = append(c.cells, make([]cell, max(measure+1-len(c.cells), 0))...)
	return &c.cells[measure]
}

// of is empty for a measure that the conversation lacks.
func (c *conversation) of(measure int) cell {
	if measure < 0 || measure >= len(c.cells) {
		return cell{}
	}
	return c.cells[measure]
}

// unit is what a reader would call that which is counted.
func (op *operation) unit() string {
	if op.grouped {
		return "conversation"
	}
	return "trace"
}

func (op *operation) units(n int) string { return words.Plural(n, op.unit(), op.unit()+"s") }
