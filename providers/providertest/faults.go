package providertest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Fault is one way in which a model or a service misbehaves.
type Fault string

// Answers that are good, but in an odd form.
const (
	ThinkBlock     Fault = "think block"     // reasoning, with a draft, comes first
	LoneTag        Fault = "lone tag"        // the same without the opening tag
	Fence          Fault = "fence"           // JSON comes in a code fence
	ArrayContent   Fault = "array content"   // the content is a list of parts
	BlankLines     Fault = "blank lines"     // they come before the body
	NoUsage        Fault = "no usage"        // there are no token counts
	HiddenThinking Fault = "hidden thinking" // 500 more tokens show only in the total
	ChangedModel   Fault = "changed model"   // the served name ends in -next
)

// Answers that are of no use. The first four end as a good answer does.
const (
	Prose         Fault = "prose"
	CutJSON       Fault = "cut JSON"
	OffScale      Fault = "off scale"     // each number among an object's members is 47
	MissingField  Fault = "missing field" // the object lacks its first member
	OnlyThinking  Fault = "only thinking"
	Refusal       Fault = "refusal"
	Empty         Fault = "empty"
	Length        Fault = "length"
	ContentFilter Fault = "content filter"
)

// Failures that may pass.
const (
	ErrorIn200     Fault = "error in 200"
	OnlyBlankLines Fault = "only blank lines"
	NoChoices      Fault = "no choices"
	Aborted        Fault = "aborted" // the finish reason says that the service gave up
	Hang           Fault = "hang"
	CutConnection  Fault = "cut connection"
	Drop           Fault = "drop" // the work is done and billed, and the connection closes without a byte
	Status500      Fault = "500"
	Status502      Fault = "502" // a proxy's HTML page
	Status503      Fault = "503"
	Status529      Fault = "529"
	RateLimit      Fault = "rate limit"      // a 429 that names no wait
	RateLimitWait  Fault = "rate limit wait" // a 429 that asks for a second
)

// Failures that last.
const (
	TooLong      Fault = "too long"
	DailyQuota   Fault = "daily quota"
	NoCredit     Fault = "no credit"
	SpendLimit   Fault = "spend limit" // a 400, as Anthropic sends it
	BadKey       Fault = "bad key"     // the message holds the key
	UnknownModel Fault = "unknown model"
)

// Faults lists every fault.
func Faults() []Fault { return slices.Sorted(maps.Keys(faults)) }

const thoughts = `A first guess: {"level": 1}. No, once more.` + "\n</think>\n\n"

var faults = map[Fault]func(*answer){
	ThinkBlock: func(a *answer) { a.text = "<think>\n" + thoughts + a.text },
	LoneTag:    func(a *answer) { a.text = thoughts + a.text },
	Fence: func(a *answer) {
		if a.req.Schema != "" {
			a.text = "Here it is:\n```json\n" + a.text + "\n```"
		}
	},
	ArrayContent: func(a *answer) { a.inParts = true },
	BlankLines:   func(a *answer) { a.padding = "\n\n\n" },
	NoUsage:      func(a *answer) { a.noUsage = true },
	HiddenThinking: func(a *answer) {
		a.usage.Output, a.usage.Reasoning, a.thinkingOnlyInTotal = a.usage.Output+500, a.usage.Reasoning+500, true
	},
	ChangedModel: func(a *answer) { a.model += "-next" },

	Prose:    func(a *answer) { a.text = "A fine text: five out of five." },
	CutJSON:  func(a *answer) { a.text = a.text[:len(a.text)-min(len(a.text), 2)] },
	OffScale: func(a *answer) { a.text = regexp.MustCompile(`":\s*-?[\d.]+`).ReplaceAllString(a.text, `":47`) },
	MissingField: func(a *answer) {
		if first := gjson.Get(a.text, "*"); first.Exists() {
			a.text = "{" + strings.TrimLeft(a.text[first.Index+len(first.Raw):], ", \n")
		}
	},
	OnlyThinking:  func(a *answer) { a.text = "<think>\n" + thoughts },
	Refusal:       func(a *answer) { a.refusal = "I cannot help with that." },
	Empty:         func(a *answer) { a.text, a.calls, a.finish = "", nil, "stop" },
	Length:        func(a *answer) { a.finish = "length" },
	ContentFilter: func(a *answer) { a.finish = "content_filter: PROHIBITED_CONTENT" },

	ErrorIn200:     func(a *answer) { a.raw = `{"error":{"code":502,"message":"The model went away."}}` },
	OnlyBlankLines: func(a *answer) { a.raw = "\n\n\n" },
	NoChoices:      func(a *answer) { a.raw = `{"id":"fake","choices":[]}` },
	Aborted:        func(a *answer) { a.finish = "insufficient_system_resource" },
	Hang:           func(a *answer) { a.stall = 24 * time.Hour },
	CutConnection:  func(a *answer) { a.cut = true },
	Drop:           func(a *answer) { a.drop = true },
	Status500:      fail(500, "server_error", "Something broke."),
	Status502:      func(a *answer) { a.problem.status, a.raw = 502, "<html>\n<h1>Bad Gateway</h1>\n</html>" },
	Status503:      fail(503, "server_is_overloaded", "The server is overloaded."),
	Status529:      fail(529, "overloaded_error", "Overloaded."),
	RateLimit:      func(a *answer) { a.problem = rateLimited(a.req.Service, 0) },
	RateLimitWait:  func(a *answer) { a.problem = rateLimited(a.req.Service, time.Second) },

	TooLong: func(a *answer) {
		switch a.req.Service {
		case "together":
			fail(403, "invalid_request_error", "The input is longer than the model's context length.")(a)
		case "xai":
			a.problem = invalid("The request is past this model's maximum prompt length.")
		case "vertex":
			a.problem = invalid("The input token count is too high.")
		default:
			fail(400, "context_length_exceeded", "The prompt does not fit the context.")(a)
		}
	},
	SpendLimit:   fail(400, "invalid_request_error", "The usage limit that you set for this month is reached."),
	UnknownModel: fail(404, "model_not_found", "There is no such model."),
	DailyQuota: func(a *answer) {
		a.problem = rateLimited(a.req.Service, time.Second)
		a.problem.quota = "RequestsPerDay"
		if !isGoogle(a.req.Service) {
			a.problem.message = "The limit on requests per day is reached."
		}
	},
	NoCredit: func(a *answer) {
		switch a.req.Service {
		case "xai":
			fail(429, "", "The team has used all available credits.")(a)
		case "deepseek", "openrouter", "together":
			fail(402, "payment_required", "The balance is empty.")(a)
		case "anthropic":
			a.problem = invalid("Your credit balance is too low.")
		default:
			fail(429, "insufficient_quota", "Your quota is exceeded: check your plan and billing.")(a)
		}
	},
	BadKey: func(a *answer) {
		fail(401, "invalid_api_key", "This key is wrong: "+a.req.key())(a)
		switch a.req.Service {
		case "gemini":
			a.problem.status, a.problem.code = 400, "API_KEY_INVALID"
		case "xai":
			a.problem = invalid("Incorrect API key: " + a.req.key())
		}
	},
}

func fail(status int, code, message string) func(*answer) {
	return func(a *answer) { a.problem = problem{status: status, code: code, message: message} }
}
