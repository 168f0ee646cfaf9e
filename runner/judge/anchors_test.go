package judge

import (
	"strings"
	"testing"
)

func TestARubricMayAnchorOnlySomeLevels(t *testing.T) {
	r, err := ParseRubric("r.yaml", []byte("dimensions: [{name: x, anchors: {1: Wrong., 3: Partly., 7: Right.}}]"))
	if err != nil {
		t.Fatal(err)
	}
	want := "- Level 1: Wrong.\n- Level 2: Between levels 1 and 3.\n- Level 3: Partly.\n- Level 4 to 6: Between levels 3 and 7.\n- Level 7: Right.\n"
	if !strings.HasSuffix(r.explain(), want) || !strings.Contains(r.levelForm().schema, "[1,2,3,4,5,6,7]") {
		t.Errorf("the judge is told %s", r.explain())
	}
	if q := r.Questions()[0]; q.Low != 1 || q.High != 7 || q.Anchors[3] != "Partly." {
		t.Errorf("people are told %+v", q)
	}
	if _, err := ParseRubric("r.yaml", []byte("dimensions: [{name: x, anchors: {0: a, 9000000000: b}}]")); err == nil {
		t.Error("a scale too long to list was accepted")
	}
}
