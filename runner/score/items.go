package score

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/exp/exp/results"
)

// itemsAtOnce bounds the goroutines of one output; providers bound the calls.
const itemsAtOnce = 32

// Items splits a JSON list into the text of its items. Anything else is one item.
func Items(output string) (items []string, isList bool) {
	if !strings.HasPrefix(strings.TrimSpace(output), "[") || !json.Valid([]byte(output)) {
		return []string{output}, false
	}
	for _, item := range gjson.Parse(output).Array() {
		items = append(items, item.String())
	}
	return items, true
}

// eachItem keeps the items that were scored, and reports the first that was not.
func (b Bound) eachItem(ctx context.Context, in Input) ([]results.Score, error) {
	items, _ := Items(in.Output)
	if len(items) == 0 {
		return nil, errors.New("the list is empty")
	}
	if in.Models != nil {
		in.Models.items.Store(int64(len(items)))
	}
	scores := make([][]results.Score, len(items))
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(itemsAtOnce)
	for i, item := range items {
		group.Go(func() error {
			in := in
			in.Output = item
			scores[i], errs[i] = b.checked(ctx, in)
			for j := range scores[i] {
				scores[i][j].Item = i + 1
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs, in the order of the items
	return slices.Concat(scores...), cmp.Or(errs...)
}
