package providers

import (
	"fmt"
	"net/http"
	"time"
)

const (
	flexTier = "flex"
	// flexRate is the tier's share of every rate.
	flexRate    = 0.5
	flexTimeout = 30 * time.Minute
)

// hasFlex reports whether a model may have the tier. One that then refuses it is asked without.
func hasFlex(m Model) bool {
	switch m.Provider {
	case "openai":
		return hasPrefix(m.Name, "gpt-5", "gpt-6", "o3", "o4")
	case "gemini":
		return hasPrefix(geminiName(m.Name), "gemini-") && !hasPrefix(geminiName(m.Name), "gemini-embedding")
	}
	return false
}

// flexes reports whether a request asks for the flex tier.
func (p *Pool) flexes(req Request, q quirks) bool {
	return p.cfg.Flex && hasFlex(req.Model) && !q.noFlex && !req.Timed && req.Embed == nil && req.Body["service_tier"] == nil
}

// FlexWarning says that a model will not get the tier that the pool asks for, or returns "".
func (p *Pool) FlexWarning(m Model) string {
	if m = m.tidy(); !p.cfg.Flex || hasFlex(m) {
		return ""
	}
	return fmt.Sprintf("%s has no flex tier, so its calls cost the standard price", m)
}

// LikelyCost is [Pool.Cost] at the tier that the pool asks for. A timed call asks for none.
func (p *Pool) LikelyCost(m Model, t Tokens, timed bool) float64 {
	usd, _ := p.Cost(m, t)
	if p.flexes(Request{Model: m.tidy(), Timed: timed}, quirks{}) {
		return usd * flexRate
	}
	return usd
}

// lacksCapacity reports whether the flex tier turned a request away for now, which costs nothing.
func lacksCapacity(a *attempt, status int) bool {
	return a.sent.flex && (a.cause == throttled || a.cause == faulty && status == http.StatusServiceUnavailable)
}

// bill prices a call by the tier that served it, and notes what that and the prompt cache saved.
func (c *Call) bill(price tariff) {
	t := c.Tokens
	standard := price.cost(t)
	c.Cost = new(standard)
	if t.CachedInput+t.CacheWrite > 0 {
		c.Saved.Caching = price.cost(Tokens{Input: t.prompt(), Output: t.produced()}) - standard
	}
	if c.Tier == flexTier {
		c.Cost, c.Saved.Tier = new(standard*flexRate), standard*(1-flexRate)
	}
}
