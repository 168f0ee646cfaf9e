package report

import (
	"io"
	"strings"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/internal/doc"
	"github.com/exp/exp/results/internal/spell"
	"github.com/exp/exp/results/words"
)

// CommentMark is the first line of a comment, by which a workflow finds its last one.
const CommentMark = "<!-- exp report -->"

// WriteComment writes the short form of a report, for a pull request, in at most
// 16,000 bytes. The report is nil for a run that failed before it had one.
func WriteComment(w io.Writer, r *results.Report, failure error) error {
	const most, cutNote = 16_000, "\nCut short: the run's report has the rest.\n"
	var text strings.Builder
	text.WriteString(CommentMark + "\n")
	for _, block := range comment(r, failure) {
		text.WriteByte('\n')
		block.Markdown(&text)
	}
	body := text.String()
	if len(body) > most { // each line closes its own markup
		body = body[:strings.LastIndexByte(body[:most-len(cutNote)], '\n')+1] + cutNote
	}
	_, err := io.WriteString(w, body)
	return err
}

// comment puts first what a cut must spare.
func comment(r *results.Report, failure error) (d doc.Document) {
	if r == nil {
		d.Add(doc.Heading("exp did not run"), doc.Passage(words.Clip(failure.Error(), 2000)))
		return d
	}
	d.Add(doc.Heading(standing(r, failure) + words.Clip(subject(r), 200)))
	if r.Status != results.Complete {
		quiet := *r
		quiet.Stopped = "the run stopped" // the cause may quote a service or a program
		d.Add(doc.Lead{Value: unfinished(&quiet)})
	}
	leads, detail := gist(r)
	d.Add(leads...)
	if gates := gateLines(r); len(gates) > 0 {
		d.Add(doc.Lines(few(gates)))
	}
	d.Add(detail...)
	d.Warn(few(withoutCauses(r)))
	d.Add(doc.Lines{"Run " + r.ID + ", cost " + spell.Cost(r.Usage.Cost)})
	return d
}

// standing agrees with the exit status.
func standing(r *results.Report, failure error) string {
	switch outcome := r.GateOutcome(); {
	case failure != nil || r.Status != results.Complete:
		return "Incomplete: "
	case outcome == results.GateFailed:
		return "Failed: "
	case outcome == results.GateUndecided || !r.Answered():
		return "Undecided: "
	case len(r.Gates) > 0:
		return "Passed: "
	}
	return ""
}

// gist is the sentences that a report opens with, and a suite's cases or else the first table.
func gist(r *results.Report) (leads, detail doc.Document) {
	const mostLeads = 8
	if r.Cases != nil {
		addCaseCounts(&leads, r)
		for _, l := range caseLists(r) {
			l.most /= 2
			addCaseLists(&detail, []caseList{l})
		}
		if len(leads) > mostLeads {
			leads = append(leads[:mostLeads], doc.Lines{"The run's report has the other targets."})
		}
		return leads, detail
	}
	bare := *r
	bare.Gates, bare.Status = nil, results.Complete // the comment says both in its own way
	for _, block := range doc.Of(&bare, addRun) {
		switch block.(type) {
		case doc.Lead:
			leads.Add(block)
		case doc.Title, doc.Heading, doc.Lines, doc.Warnings:
		default:
			return leads[:min(len(leads), mostLeads)], doc.Document{block}
		}
	}
	return leads, nil
}

func few(lines []string) []string {
	const most = 5
	var kept []string
	for _, line := range lines[:min(len(lines), most)] {
		kept = append(kept, words.Clip(line, 300))
	}
	if n := len(lines) - most; n > 0 {
		kept = append(kept, "And "+words.Count(n)+" more.")
	}
	return kept
}
