package providers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	deepseek "github.com/cohesion-org/deepseek-go"
	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

var errNoChoice = errors.New("no choices")

// An answer is a reply as a client library decoded it.
type answer struct {
	served, text, refusal, finish string
	tier                          string
	toolCalls, native             json.RawMessage
	vectors                       [][]float32
	tokens                        Tokens
	latency                       time.Duration
}

// said is all that the model wrote.
func (a answer) said() string { return a.text + string(a.toolCalls) }

// send makes a request with the service's key, or its token.
func (s *service) send(ctx context.Context, out *outgoing) (*tap, answer, failure) {
	if s.login != nil {
		return s.login.send(ctx, s, out)
	}
	return s.sendWith(ctx, s.key, out)
}

func (s *service) sendWith(ctx context.Context, key string, out *outgoing) (*tap, answer, failure) {
	t := &tap{service: s, key: key, extra: out.extra()}
	if out.turns != nil {
		t.whole = out.body()
	}
	start := time.Now()
	a, err := callLibrary(ctx, t, out)
	var f failure
	if t.status == http.StatusBadRequest && failedGenerations[gjson.GetBytes(t.body, "error.code").Str] != "" {
		a = failedGeneration(t.body)
	} else {
		f = diagnose(t, err)
	}
	if pointsToResponses(out, t.status, f.complaint) {
		f.cause = wrongAPI
	}
	a.latency = time.Since(start)
	if out.flex && gjson.GetBytes(t.body, "service_tier").Str == flexTier {
		a.tier = flexTier
	}
	usage := gjson.GetBytes(t.body, "usage")
	if out.responses {
		usage = gjson.Parse(chatCounts.Replace(usage.Raw))
	}
	a.tokens = readUsage(usage)
	if len(key) >= shortestKeyInReply {
		a.text = strings.ReplaceAll(a.text, key, redacted)
		a.toolCalls = bytes.ReplaceAll(a.toolCalls, []byte(key), []byte(redacted))
		a.native = bytes.ReplaceAll(a.native, []byte(key), []byte(redacted))
	}
	return t, a, f
}

var failedGenerations = map[string]string{
	"json_validate_failed": "the service found that its JSON does not fit the schema",
	"tool_use_failed":      "the service found that its tool call does not fit the tools",
}

// failedGeneration reads Groq's 400 for a reply that misses its schema or its tools. The fault is the model's, not the request's.
func failedGeneration(body []byte) answer {
	text := gjson.GetBytes(body, "error.failed_generation").Str
	if text == "" || strings.HasPrefix(text, "max completion tokens reached") {
		return answer{finish: "length"}
	}
	return answer{text: text, finish: failedGenerations[gjson.GetBytes(body, "error.code").Str]}
}

// callLibrary makes one request through the client library of the tap's service.
func callLibrary(ctx context.Context, t *tap, out *outgoing) (answer, error) {
	switch {
	case out.embed != nil:
		return embedOpenAI(ctx, t, out)
	case out.responses:
		return respondOpenAI(ctx, t, out)
	}
	chat := chatOpenAI
	if out.provider == "deepseek" {
		chat = chatDeepSeek
	}
	a, err := chat(ctx, t, out)
	if out.tools == nil || !t.hasJSON() {
		return a, err
	}
	// Neither library reads arguments that come as an object.
	if choice := gjson.GetBytes(t.body, "choices.0"); err != nil && choice.Get("message.tool_calls.0").Exists() {
		a, err = answer{served: gjson.GetBytes(t.body, "model").Str, text: choice.Get("message.content").Str, finish: choice.Get("finish_reason").Str}, nil
	}
	a.readTurn(t.body, out)
	return a, err
}

func openAIClient(t *tap) *openai.Client {
	cfg := openai.DefaultConfig(t.key)
	cfg.BaseURL, cfg.HTTPClient = t.service.BaseURL, t
	return openai.NewClientWithConfig(cfg)
}

func chatOpenAI(ctx context.Context, t *tap, out *outgoing) (answer, error) {
	req := openai.ChatCompletionRequest{Model: out.settings.Model}
	for _, m := range out.messages {
		req.Messages = append(req.Messages, openai.ChatCompletionMessage{Role: m.Role, Content: m.Content})
	}
	resp, err := openAIClient(t).CreateChatCompletion(ctx, req)
	if err != nil {
		return answer{}, err
	}
	return firstChoice(resp)
}

func firstChoice(resp openai.ChatCompletionResponse) (answer, error) {
	if len(resp.Choices) == 0 {
		return answer{}, errNoChoice
	}
	choice := resp.Choices[0]
	a := answer{served: resp.Model, text: choice.Message.Content, refusal: choice.Message.Refusal, finish: string(choice.FinishReason)}
	for _, part := range choice.Message.MultiContent {
		switch part.Type {
		case openai.ChatMessagePartTypeText:
			a.text += part.Text
		case "refusal":
			a.refusal = "no reason given"
		}
	}
	return a, nil
}

func chatDeepSeek(ctx context.Context, t *tap, out *outgoing) (answer, error) {
	// Not a constructor: they insist on a key, and read the environment. With
	// no timeout of its own the client would load ./.env, so it gets a later one than ours.
	client := deepseek.Client{
		AuthToken: t.key, BaseURL: t.service.BaseURL + "/", Path: "chat/completions",
		Timeout: 2 * t.service.Timeout, HTTPClient: t,
	}
	req := deepseek.ChatCompletionRequest{Model: out.settings.Model}
	for _, m := range out.messages {
		req.Messages = append(req.Messages, deepseek.ChatCompletionMessage{Role: m.Role, Content: m.Content})
	}
	resp, err := client.CreateChatCompletion(ctx, &req)
	if err == nil && resp.Choices[0].Message.Content != "" { // the library refuses a reply with no choice
		return answer{served: resp.Model, text: resp.Choices[0].Message.Content, finish: resp.Choices[0].FinishReason}, nil
	}
	if err != nil && t.status != http.StatusOK {
		return answer{}, err
	}
	// The reply is paid for, and this library cannot read a refusal, content in parts or a reply with no id.
	var whole openai.ChatCompletionResponse
	if err := json.Unmarshal(t.body, &whole); err != nil {
		return answer{}, err
	}
	return firstChoice(whole)
}

func embedOpenAI(ctx context.Context, t *tap, out *outgoing) (answer, error) {
	req := openai.EmbeddingRequest{Model: openai.EmbeddingModel(out.settings.Model), Input: out.embed}
	resp, err := openAIClient(t).CreateEmbeddings(ctx, req)
	if err != nil {
		return answer{}, err
	}
	if len(resp.Data) != len(out.embed) {
		return answer{}, fmt.Errorf("%d vectors for %d texts", len(resp.Data), len(out.embed))
	}
	// Stable, because Gemini may leave the indexes out.
	slices.SortStableFunc(resp.Data, func(a, b openai.Embedding) int { return cmp.Compare(a.Index, b.Index) })
	a := answer{served: string(resp.Model)}
	for _, d := range resp.Data {
		if len(d.Embedding) == 0 || len(d.Embedding) != len(resp.Data[0].Embedding) {
			return answer{}, errors.New("vectors are empty or of different lengths")
		}
		a.vectors = append(a.vectors, d.Embedding)
	}
	return a, nil
}
