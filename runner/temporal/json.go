package temporal

import (
	"bytes"
	"encoding/json"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
)

// rawJSON leaves <, > and & as they are. Escaped, they would grow sixfold and
// could carry a payload that fits past Temporal's limit.
type rawJSON struct {
	*converter.JSONPayloadConverter
}

func (c rawJSON) ToPayload(v any) (*common.Payload, error) {
	data, err := encode(v)
	return &common.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(c.Encoding())}, Data: data}, err
}

func encode[T any](v T) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return b.Bytes(), err
}
