package table

import (
	"strings"
	"testing"

	"github.com/exp/exp/results/calibration"
)

func TestAgreementOnHannaMatchesSciPyAndItsAuthors(t *testing.T) {
	a, err := Agree("hanna", shared(t, "hanna.csv"), []string{"human"}, Options{Raters: []string{"ChatGPT"}})
	if err != nil {
		t.Fatal(err)
	}
	d := a.Dimensions[0]
	for i, got := range []*float64{d.Bias, d.MAE, d.Spearman, d.Kendall, d.Kappa} {
		near(t, d.Name, *got, []float64{-0.798138, 1.216067, 0.365454, 0.288995, 0.333288}[i], 1e-6)
	}
	for i, want := range []float64{0.323755, -0.184472, 0.282378, 0.139400, 0.397433, 0.536044} {
		near(t, "people on "+a.Dimensions[i].Name, *a.Dimensions[i].ReferenceICCK, want, 1e-6)
	}
	if !mentions(a.Warnings, "no score in 3 cases") {
		t.Errorf("warnings: %q", a.Warnings)
	}
}

func TestAgreementAveragesEachOutputFirst(t *testing.T) {
	a, err := Agree("t.csv", rows(`1,a,d,j,1,5 1,a,d,j,2,3 1,a,d,p,1,1 1,a,d,q,1,2  1,b,d,j,1,2 1,b,d,p,1,2  2,a,d,j,1,3 2,a,d,q,1,4
		3,a,d,j,1,failed 3,a,d,p,1,1  4,a,d,j,1,1  1,a,e,p,1,1`), []string{"p", "q"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if d := a.Dimensions[0]; d.N != 3 || d.Episodes != 2 || *d.Bias != 0.5 || a.Dimensions[1].Bias != nil || a.Rater != "j" {
		t.Errorf("%+v", a)
	}
	if w := a.Disagreements; len(w) != 2 || w[0].Output != (calibration.Output{Episode: "1", Arm: "a"}) || w[0].Judge != 4 || w[0].Reference != 1.5 {
		t.Errorf("%+v", w)
	}
	for _, want := range []string{"having no score: 1", "j gave no score in 2 cases", "no rating by p, q: 1 score"} {
		if !mentions(a.Warnings, want) {
			t.Errorf("%q lacks %q", a.Warnings, want)
		}
	}
}

func TestAgreementNamesWhatIsWrong(t *testing.T) {
	for want, raters := range map[string][]string{
		"name the judge with --rater": nil, `no rater "z"`: {"z"}, "the same rater": {"P"},
		"give --rater once": {"x", "y", "z"}, "no criterion that both scored": {"x", "y"}, "a score from both y and p": {"y"},
	} {
		if _, err := Agree("t.csv", rows("1,a,d,p,1,1 1,a,d,x,1,1 2,a,d,y,1,1"), []string{"p"}, Options{Raters: raters}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAThresholdMustFitOneScale(t *testing.T) {
	const table = "episode,arm,dimension,rater,score,scale 1,a,style,p,7,0-10 1,a,style,x,8,0-10 1,a,depth,p,3,1-5 1,a,depth,x,4,1-5"
	agree := func(o Options) error {
		_, err := Agree("t.csv", rows(table), []string{"p"}, o)
		return err
	}
	if err := agree(Options{Threshold: new(4.0)}); err == nil || !strings.Contains(err.Error(), "of style or of depth") {
		t.Errorf("got %v", err)
	}
	for _, o := range []Options{{Threshold: new(7.0)}, {Threshold: new(4.0), Where: []string{"dimension=depth"}}} {
		if err := agree(o); err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyANoisyDimensionNeedsAnchors(t *testing.T) {
	table := "episode,arm,dimension,score "
	for i, level := range "12345135" {
		table += strings.NewReplacer("#", string(rune('a'+i)), "?", string(level)).Replace(
			"#,a,steady,? #,a,steady,? #,a,noisy,? #,a,noisy,3 #,a,alike,4 #,a,alike,4 ")
	}
	r, err := Consistency("t.csv", rows(table), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range r.Consistency.Judges[0].Dimensions {
		if string(d.Finding) != d.Name || d.NeedsAnchors != (d.Name == "noisy") {
			t.Errorf("%+v", d)
		}
	}
	near(t, "the noisy spread", *r.Consistency.Judges[0].Dimensions[1].SD, 1.06066, 1e-5) // √(9/8)
	if _, err := Consistency("t.csv", rows("1,a,d,r,1,1 1,b,d,r,1,2"), Options{}); err == nil {
		t.Error("two arms passed for repeats")
	}
}
