package providers

import (
	"net/http"
	"time"
)

// Config holds the settings of a [Pool]. The zero value works.
type Config struct {
	// Endpoints overrides built-in providers and adds OpenAI-compatible ones.
	Endpoints map[string]Endpoint
	// Prices overrides the price table, by "provider:model" or bare model name.
	Prices map[string]Price
	// Getenv reads keys and base URLs. Nil means os.Getenv.
	Getenv func(string) string
	// CacheDir is where replies are kept. Empty means no cache.
	CacheDir string
	// Payer is the run's id. A cache entry remembers its payer, and a hit by
	// the same payer counts as paid, so that a resumed run has the same totals
	// as an unbroken one.
	Payer string
	// Budget counts what is spent, and may cap it. Nil means no cap.
	Budget *Budget
	// Replies holds, by [Request.Step], the output tokens of some earlier replies.
	Replies map[string][]int
	// Patience is how long to wait for a service that has answered and then goes down.
	Patience time.Duration
	// Serving is for a process that outlasts outages. They never halt the pool, and a
	// service that is down is tried twice a second. Without Patience, other calls to it fail at once.
	Serving bool
	// Flex asks for the half-price tier, of the models that have one.
	Flex bool
	// Transport, if set, carries the requests in place of the network.
	Transport http.RoundTripper
	// Concurrency is the ceiling of calls in flight for each provider. Zero
	// leaves it to the endpoint, then to the provider's default.
	Concurrency int
}

// An Endpoint says where a provider is and how hard it may be driven.
type Endpoint struct {
	BaseURL string `yaml:"base_url"`
	// Project is Vertex AI's. Location is its location, or Bedrock's region.
	Project  string `yaml:"project"`
	Location string `yaml:"location"`
	// KeyEnv is the name of the environment variable that holds the key.
	KeyEnv            string `yaml:"api_key_env"`
	Concurrency       int    `yaml:"concurrency"`
	RequestsPerMinute int    `yaml:"requests_per_minute"`
	TokensPerMinute   int    `yaml:"tokens_per_minute"`
	// Timeout bounds one try, without queueing. Zero means 15 minutes, or 30 with [Config.Flex].
	Timeout time.Duration `yaml:"timeout"`
}
