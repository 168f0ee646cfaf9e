// Package prefixes tells providers which calls of a run begin alike, and how
// many of them are to come. A prefix is worth caching only if another call will read it.
package prefixes

import (
	"context"
	"slices"
	"sync"

	"github.com/exp/exp/providers"
	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/prompt"
	"github.com/exp/exp/runner/score"
)

// shortest is the size of a prompt, in bytes, under which no service caches it.
const shortest = 1024

// Counts holds, by arm, the trials that are being handed out: one episode's, and all.
// A worker has none, since the others may be on other machines.
type Counts struct{ Episode, Round map[string]int }

// A client fills in each request before it goes on.
type client struct {
	next providers.Client
	fill func(*providers.Request)
}

func (c client) Call(ctx context.Context, req providers.Request) (providers.Reply, error) {
	c.fill(&req)
	return c.next.Call(ctx, req)
}

// Scoring returns the client for the scorers that some arms have in common. A scorer names its
// own prefixes, and counts the calls that it makes for one trial.
func Scoring(next providers.Client, counts Counts, arms []string, sameEpisode bool) providers.Client {
	var episode, round int
	for _, arm := range arms {
		episode, round = episode+counts.Episode[arm], round+counts.Round[arm]
	}
	return client{next, func(req *providers.Request) {
		req.Common.Calls *= round
		if sameEpisode {
			req.Shared.Calls *= max(episode, 1)
		}
	}}
}

// A Step is a prompt that an arm sends.
type Step struct {
	Arm string
	// Key is its [providers.Request.Step].
	Key   string
	Model providers.Model
	// Form is what a service reads before the messages: the schema and the tools.
	Form     string
	Template *prompt.Template
	Vars     []string
	// Each is the path of a list with a call for each item.
	Each string
	// Later marks a stage whose episode holds the outputs of its own trial.
	Later bool

	once sync.Once
	// sample is one episode's chat, whose first bytes are common to all.
	sample []providers.Message
	common int
}

// Steps are all those of a run.
type Steps struct {
	List []*Step
	Data *dataset.Set
}

// Making returns the client for an arm's treatment of an episode.
func (all Steps) Making(next providers.Client, counts Counts, arm string, e dataset.Episode, timed bool) providers.Client {
	return client{next, func(req *providers.Request) {
		req.Timed = timed
		chat := req.Chat()
		i := slices.IndexFunc(all.List, func(s *Step) bool { return s.Arm == arm && s.Key == req.Step })
		if i < 0 || providers.SharedSize(chat, chat)+len(req.Tools)+len(req.Schema) < shortest {
			return
		}
		own := all.List[i]
		own.once.Do(func() { own.findCommon(all.Data) })
		if providers.SharedSize(own.sample, chat) >= own.common {
			req.Common = providers.Prefix{Size: own.common, Calls: counts.Round[arm] * own.calls(e)}
		}
		req.Shared = all.shared(own, chat, counts, e)
	}}
}

// render fills in the prompt with a stand-in for what is known only at run time. It is nil if that fails.
func (s *Step) render(e dataset.Episode, standIn string) []providers.Message {
	vars := map[string]string{}
	for _, name := range s.Vars {
		vars[name] = standIn
	}
	chat, _ := s.Template.Render(e, vars)
	return chat
}

// findCommon goes by a few episodes from all over the dataset.
func (s *Step) findCommon(data *dataset.Set) {
	standIns := []string{"\x00", "\x01", "\x02", "\x03"}
	for i, standIn := range standIns {
		e, _ := data.At(i * (data.Len() - 1) / (len(standIns) - 1)) // its trial reports one that cannot be read
		chat := s.render(e, standIn)
		if i == 0 {
			s.sample, s.common = chat, providers.SharedSize(chat, chat)
		}
		s.common = min(s.common, providers.SharedSize(s.sample, chat))
	}
}

// calls is how many the step makes in one trial.
func (s *Step) calls(e dataset.Episode) int {
	if s.Each == "" {
		return 1
	}
	list, _ := e.Text(s.Each) // without it there is no call
	items, _ := score.Items(list)
	return max(len(items), 1)
}

// shared finds what a chat has in common with the episode's other calls: repeats, items and other arms.
// Those that share under half of what the closest does are left out, or they would shorten it for all.
func (all Steps) shared(own *Step, chat []providers.Message, counts Counts, e dataset.Episode) providers.Prefix {
	var others []providers.Prefix
	longest := 0
	for _, s := range all.List {
		calls := counts.Episode[s.Arm] * s.calls(e)
		switch {
		case s == own && own.Later:
			calls = s.calls(e) - 1
		case s == own:
			calls--
		case s.Later, own.Later, s.Arm == own.Arm, s.Form != own.Form, s.Model.String() != own.Model.String(), s.Model.Effort != own.Model.Effort:
			continue
		}
		if calls > 0 {
			size := providers.SharedSize(chat, s.render(e, "\x00"))
			others, longest = append(others, providers.Prefix{Size: size, Calls: calls}), max(longest, size)
		}
	}
	shared := providers.Prefix{Size: longest, Calls: 1}
	for _, other := range others {
		if 2*(other.Size-own.common) >= longest-own.common {
			shared = providers.Prefix{Size: min(shared.Size, other.Size), Calls: shared.Calls + other.Calls}
		}
	}
	return shared
}
