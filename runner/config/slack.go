package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"

	"github.com/exp/exp/results/alert"
	"github.com/exp/exp/runner/dataset"
)

const thresholdVariable = "SCORE_ALERT_THRESHOLD"

// Slack is the slack section of the settings.
type Slack struct {
	// WebhookEnv names the variable that holds the webhook's URL.
	WebhookEnv string   `yaml:"webhook_env"`
	Threshold  *float64 `yaml:"threshold"`
	Mention    []string `yaml:"mention"`
	// Link is a base URL, or a URL with {id} in it.
	Link string `yaml:"link"`
	// TraceLink is the same for a trace, and defaults to Link.
	TraceLink string `yaml:"trace_link"`
}

// Variable names the variable that holds the webhook's URL.
func (s Slack) Variable() string { return cmp.Or(s.WebhookEnv, "SLACK_WEBHOOK_URL") }

// Webhook is nil if its variable is not set.
func (s Slack) Webhook(getenv func(string) string) (*alert.Webhook, error) {
	if !regexp.MustCompile(`^\w+$`).MatchString(s.Variable()) {
		return nil, errors.New(File + ": slack.webhook_env takes the name of an environment variable; the URL is a secret, so keep it out of the file")
	}
	address := getenv(s.Variable())
	if strings.TrimSpace(address) == "" {
		return nil, nil
	}
	webhook, err := alert.NewWebhook(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Variable(), err)
	}
	return webhook, nil
}

// Mentions lists whom an alert pings.
func (s Slack) Mentions() ([]alert.Mention, error) {
	if len(s.Mention) > alert.MaxMentions {
		return nil, fmt.Errorf("%s: slack.mention takes at most %d ids; use a group", File, alert.MaxMentions)
	}
	var mentions []alert.Mention
	for _, text := range s.Mention {
		m, err := alert.ParseMention(text)
		if err != nil {
			return nil, fmt.Errorf("%s: slack.mention: %w", File, err)
		}
		mentions = append(mentions, m)
	}
	return mentions, nil
}

// AlertBelow is the score under which an episode raises an alert, or nil.
func (s Slack) AlertBelow(getenv func(string) string) (*float64, error) {
	if text := strings.TrimSpace(getenv(thresholdVariable)); text != "" {
		x, err := dataset.ParseNumber(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", thresholdVariable, err)
		}
		return &x, nil
	}
	if x := s.Threshold; x != nil && (math.IsNaN(*x) || math.IsInf(*x, 0)) {
		return nil, errors.New(File + ": slack.threshold must be a number")
	}
	return s.Threshold, nil
}

// RunLink returns the URL at which a run can be read, or "" if there is none.
func (s Slack) RunLink(id string, getenv func(string) string) (string, error) {
	if s.Link == "" {
		server, repository, run := getenv("GITHUB_SERVER_URL"), getenv("GITHUB_REPOSITORY"), getenv("GITHUB_RUN_ID")
		if server == "" || repository == "" || run == "" {
			return "", nil
		}
		return server + "/" + repository + "/actions/runs/" + run, nil
	}
	return fillLink("link", s.Link, (&url.URL{Path: id}).EscapedPath())
}

// LinkToTrace returns the URL at which a trace can be read. The default is its page in "exp view".
func (s Slack) LinkToTrace(id string) (string, error) {
	id = strings.ReplaceAll(url.QueryEscape(id), "+", "%20") // fit for a path and for a query
	if s.TraceLink != "" {
		return fillLink("trace_link", s.TraceLink, id)
	}
	return fillLink("link", cmp.Or(s.Link, "http://127.0.0.1:7340/trace?id={id}"), id)
}

func fillLink(key, pattern, id string) (string, error) {
	link := strings.ReplaceAll(pattern, "{id}", id)
	u, err := url.Parse(link)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(link, "{}") {
		return "", fmt.Errorf("%s: slack.%s must be an http or https URL with no password, and no placeholder but {id}", File, key)
	}
	if link == pattern {
		return u.JoinPath(id).String(), nil
	}
	return link, nil
}
