package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/exp/exp/runner/online"
)

var (
	// tagNames are attributes that become tags under their own names, and tagPrefixes those that lose their prefix.
	tagNames = []string{
		"service.version", "deployment.environment.name", "deployment.environment", "gen_ai.agent.name", "gen_ai.agent.version",
		"gen_ai.prompt.name", "gen_ai.prompt.version", "llm.prompt_template.version", "ai.telemetry.functionId", "traceloop.workflow.name", answerTag,
	}
	tagPrefixes = []string{"exp.tag.", "ai.telemetry.metadata.", "ai.settings.context.", "traceloop.association.properties.", "langfuse.trace.metadata.", "metadata."}
	// conversationTags are what apps call a conversation's id among their metadata.
	conversationTags = []string{"conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId", "chat_id", "chatId"}
)

// readTags reads what an app has said of a span or a resource.
func readTags(a attributes) (tags map[string]string, conversation string) {
	set := func(name, value string) {
		if tags == nil {
			tags = map[string]string{}
		}
		tags[name] = value
	}
	if metadata := parse(a.text("metadata")); metadata.IsObject() {
		for name, value := range metadata.Map() {
			if value.Type != gjson.JSON {
				set(strings.Clone(name), strings.Clone(value.String()))
			}
		}
	}
	for _, label := range parse(a.text("tag.tags")).Array() {
		set(strings.Clone(label.String()), "true")
	}
	for key := range a {
		if slices.Contains(tagNames, key) {
			set(key, a.text(key))
		} else if i := slices.IndexFunc(tagPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }); i >= 0 {
			set(key[len(tagPrefixes[i]):], a.text(key))
		}
	}
	conversation = a.text("gen_ai.conversation.id", "session.id", "langfuse.session.id")
	for _, name := range conversationTags {
		conversation = cmp.Or(conversation, tags[name])
		delete(tags, name)
	}
	return online.FitTags(tags), online.FitConversation(conversation)
}
