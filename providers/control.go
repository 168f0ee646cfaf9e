package providers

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
