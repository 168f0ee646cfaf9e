package providers

import "strings"

// Knows reports whether the provider is built in or has a base URL.
func (p *Pool) Knows(provider string) bool { return p.service(provider).BaseURL != "" }

// Halt fails every waiting and later call with [Halted]. Calls in flight go on,
// since they are paid for, and the cache still answers.
func (p *Pool) Halt(why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.services {
		_ = s.limiter.halt(&Error{Halted, why}) // an earlier reason stands
	}
}

// RedactText is [Pool.Redact] for text that must stay whole, such as an output.
// It leaves a short key alone, since that may be a plain word like "test".
func (p *Pool) RedactText(s string) string {
	p.mu.Lock()
	secrets := p.secrets
	p.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= shortestKeyInReply {
			s = strings.ReplaceAll(s, secret, redacted)
		}
	}
	return s
}

// Answer returns a model's text without its reasoning, or says that no answer is in it.
func Answer(text string) (string, error) { return clean(text, false) }
