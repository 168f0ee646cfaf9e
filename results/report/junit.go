package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/words"
)

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr,omitempty"`
	Time     seconds `xml:"time,attr"`
}

// seconds print without an exponent, which JUnit's readers do not take.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", s), nil }

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	Time    seconds     `xml:"time,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Skipped *junitFault `xml:"skipped"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// skipped is a case that did not pass on the before. As a failure it would turn CI red.
const skipped results.Outcome = "skipped"

// WriteJUnit writes a test case for each of a suite's cases, for each gate, and
// for the run itself. The report is nil for a run that failed before it had one.
func WriteJUnit(w io.Writer, r *results.Report, cases []results.CaseResult, failure error) error {
	r = cmp.Or(r, &results.Report{Name: "exp"})
	f := &junitFile{junitCounts: junitCounts{Name: r.Name}}
	broke := map[[2]string]bool{}
	for _, c := range cmp.Or(r.Cases, &results.Cases{}).Failures {
		broke[[2]string{c.Arm, c.Episode}] = c.Broke
	}
	for _, c := range cases {
		switch {
		case broke[[2]string{c.Arm, c.Episode}]:
			c.Reasons = []string{"broke: " + strings.Join(c.Reasons, "\n")}
		case c.Outcome != results.GatePassed && r.Cases.Spares(c.Arm):
			c.Outcome = skipped
		}
		f.add(c.Arm, strings.TrimSpace(c.Episode+" "+c.About), c.Outcome, c.Millis, c.Reasons...)
	}
	for _, g := range r.Gates {
		f.add("gates", gateName(g), g.Outcome, 0, gateEvidence(g))
	}
	outcome, why := results.GateUndecided, "An arm has no score."
	switch {
	case failure != nil:
		why = failure.Error()
	case r.Status != results.Complete:
		why = unfinished(r)
	case r.Answered():
		outcome = results.GatePassed
	}
	f.add("run", "the run finishes with scores", outcome, 0, why)
	text, err := xml.MarshalIndent(f, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

// add takes the cases of a group one after another.
func (f *junitFile) add(group, name string, outcome results.Outcome, millis float64, reasons ...string) {
	group = f.Name + "." + group
	if len(f.Suites) == 0 || f.Suites[len(f.Suites)-1].Name != group {
		f.Suites = append(f.Suites, &junitSuite{junitCounts: junitCounts{Name: group}})
	}
	s := f.Suites[len(f.Suites)-1]
	c := junitCase{Name: name, Class: group, Time: seconds(millis / 1000)}
	s.Time += c.Time
	f.Time += c.Time
	text := cmp.Or(strings.Join(reasons, "\n"), "not run")
	message, _, _ := strings.Cut(text, "\n")
	switch outcome {
	case results.GateFailed:
		c.Failure, s.Failures, f.Failures = &junitFault{message, text}, s.Failures+1, f.Failures+1
	case skipped:
		c.Skipped, s.Skipped = &junitFault{"before the change: " + message, text}, s.Skipped+1
	case results.Unchecked:
		c.Skipped, s.Skipped = &junitFault{"the case has no check", text}, s.Skipped+1
	case results.GateUndecided:
		c.Error, s.Errors, f.Errors = &junitFault{message, text}, s.Errors+1, f.Errors+1
	}
	s.Cases, s.Tests, f.Tests = append(s.Cases, c), s.Tests+1, f.Tests+1
}

// WriteFailure prints why a run has no report.
func WriteFailure(w io.Writer, f Format, failure error) error {
	return Print(w, f, failure.Error(), func(d *doc.Document, text string) {
		d.Add(doc.Title("exp did not run"), doc.Passage(words.Clip(text, 20_000)))
	})
}
