package podcast

import (
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/exp/exp/results"
	"github.com/exp/exp/runner/score"
)

// checksVersion goes up with any change to how text is read or measured, so
// that old scores are not compared with new ones.
const checksVersion = "podcast checks 1"

func init() {
	fraction := results.Scale{Min: 0, Max: 1}
	register := func(name string, scale results.Scale, better results.Direction, f func(score.Input) (float64, bool)) {
		s := score.Measure(results.Dimension{Name: name, Scale: scale, Better: better, NonNegative: !scale.Bounded()}, f)
		s.Definition = checksVersion
		score.Register(s)
	}
	register("enough_segments", results.PassFail, results.Higher, enoughSegments)
	register("resolved_citations", fraction, results.Higher, resolvedCitations)
	register("turn_count", results.Scale{}, results.Neither, turnCount)
	register("turn_length_ratio", results.Scale{}, results.Neither, turnLengthRatio)
	register("speaker_balance", fraction, results.Higher, speakerBalance)
	register("type_token_ratio", fraction, results.Higher, typeTokenRatio)
	register("audio_tag_density", results.Scale{}, results.Neither, audioTagDensity)
	register("repeated_openers", fraction, results.Lower, repeatedOpeners)
	register("default_hosts", results.PassFail, results.Lower, defaultHosts)
}

// lastRead spares the checks of one output, which run in turn, from each parsing it.
var lastRead atomic.Pointer[readScript]

type readScript struct {
	text string
	script
}

// scriptOf returns a script that must not be changed.
func scriptOf(in score.Input) script {
	last := lastRead.Load()
	if last == nil || last.text != in.Output {
		last = &readScript{in.Output, parseScript(in.Output)}
		lastRead.Store(last)
	}
	return last.script
}

func enoughSegments(in score.Input) (float64, bool) {
	return float64(count(parseOutline(in.Output).validSegments() >= minSegments)), true
}

func resolvedCitations(in score.Input) (float64, bool) {
	all := citations(plain(in.Output))
	return share(len(where(all, isReadable)), len(all)), len(all) > 0
}

func turnCount(in score.Input) (float64, bool) {
	n := len(scriptOf(in).turns())
	return float64(n), n > 0
}

// turnLengthRatio sets the longer half of the turns against the shorter half.
// Unlike longest over shortest, that does not grow with the script.
func turnLengthRatio(in score.Input) (float64, bool) {
	lengths := where(each(scriptOf(in).turns(), turn.length), func(words float64) bool { return words > 0 })
	slices.Sort(lengths)
	half := len(lengths) / 2
	return share(floats.Sum(lengths[len(lengths)-half:]), floats.Sum(lengths[:half])), half > 0
}

func speakerBalance(in score.Input) (float64, bool) {
	words := scriptOf(in).speakers()
	if len(words) >= 2 {
		return share(words[1], words[0]), words[0] > 0
	}
	// One voice is a fault only where the episode has more hosts.
	hosts, _ := in.Episode.Text("hosts")
	names, _ := score.Items(hosts)
	return 0, len(words) == 1 && len(names) > 1
}

// typeTokenRatio is the moving-average ratio (MATTR), which does not fall with length as the plain one does.
func typeTokenRatio(in score.Input) (float64, bool) {
	const window = 50
	var all []string
	for _, t := range scriptOf(in).turns() {
		all = append(all, t.words...)
	}
	inWindow, types := map[string]int{}, 0
	for i, token := range all {
		inWindow[token]++
		if i >= window {
			old := all[i-window]
			if inWindow[old]--; inWindow[old] == 0 {
				delete(inWindow, old)
			}
		}
		if i >= window-1 {
			types += len(inWindow)
		}
	}
	return share(types, window*(len(all)-window+1)), len(all) >= window
}

func audioTagDensity(in score.Input) (float64, bool) {
	var tags, words float64
	for _, t := range scriptOf(in).turns() {
		tags += float64(t.audioTags)
		words += t.length()
	}
	return 100 * share(tags, words), words > 0
}

func repeatedOpeners(in score.Input) (float64, bool) {
	s := scriptOf(in)
	return share(len(s.sameOpeners()), len(s)-1), len(s) > 1
}

func defaultHosts(in score.Input) (float64, bool) {
	language, _ := in.Episode.Text("language") // without it, the check does not apply
	found, applies := scriptOf(in).defaultHosts(language)
	return float64(count(found)), applies
}
