package serve

import (
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/exp/exp/runner/internal/mask"
	"github.com/exp/exp/runner/serve/spans"
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
)

func mediaType(r *http.Request) string {
	t, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // a bad one is refused as unknown
	return t
}

// export takes OTLP/HTTP. TracesData and LogsData have the form of export requests.
func export[D any, P interface {
	*D
	proto.Message
}](intake *spans.Intake, decoding *semaphore.Weighted, read func(P, bool) *spans.Batch, rejectedKey string) func(http.ResponseWriter, *http.Request, []byte) error {
	return func(w http.ResponseWriter, r *http.Request, body []byte) error {
		size := int64(len(body))
		if err := enter(r.Context(), decoding, size); err != nil {
			return err
		}
		defer decoding.Release(size)
		data, media := P(new(D)), mediaType(r)
		if err := decodeExport(media, body, data); err != nil {
			return err
		}
		batch := read(data, media == jsonType)
		switch err := intake.Add(batch); {
		case errors.Is(err, spans.ErrTooLarge):
			return refusal{http.StatusRequestEntityTooLarge, err.Error()}
		case err != nil:
			return err
		case media == protobufType && batch.Rejected == 0:
			replyProtobuf(w, http.StatusOK, nil)
		case media == protobufType:
			partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(batch.Rejected))
			replyProtobuf(w, http.StatusOK, protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), appendMessage(partial, spans.BadIDs)))
		case batch.Rejected == 0:
			reply(w, http.StatusOK, struct{}{})
		default:
			reply(w, http.StatusOK, map[string]map[string]string{"partialSuccess": {rejectedKey: strconv.FormatInt(batch.Rejected, 10), "errorMessage": spans.BadIDs}})
		}
		return nil
	}
}

// appendMessage writes field 2, which is the text of both a status and a partial success.
func appendMessage(b []byte, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(b, 2, protowire.BytesType), strings.ToValidUTF8(text, ""))
}

func replyProtobuf(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", protobufType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller has gone
}

func decodeExport(media string, body []byte, data proto.Message) (err error) {
	switch media {
	case jsonType:
		if err := vetShape(body); err != nil {
			return err
		}
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, data)
	case protobufType:
		if countMessages(body, data.ProtoReflect().Descriptor(), 1) > mostParts {
			return errTooComplex()
		}
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, data)
	default:
		return refusal{http.StatusUnsupportedMediaType, "the Content-Type is " + protobufType + " or " + jsonType}
	}
	if err != nil {
		return badRequest("the body is not an OTLP export of this kind: %.200v", err)
	}
	return nil
}

// countMessages gives more than mostParts for a message that nests too deep. It leaves damage to the decoder.
func countMessages(b []byte, message protoreflect.MessageDescriptor, depth int) int {
	if depth > mask.MaxDepth {
		return mostParts + 1
	}
	count := 1
	for len(b) > 0 && count <= mostParts {
		number, kind, size := protowire.ConsumeField(b)
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(b)
			inner, _ := protowire.ConsumeBytes(b[tag:])
			count += countMessages(inner, field.Message(), depth+1)
		}
		b = b[size:]
	}
	return count
}
