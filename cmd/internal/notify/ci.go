package notify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/exp/exp/results"
	"github.com/exp/exp/results/report"
	"github.com/exp/exp/results/words"
)

// CI is the files that a run writes for a CI system. A path may be empty.
type CI struct{ junit, comment, summary string }

// OpenCI finds out before any spending that the files can be written. What it
// writes there stays only if the process is killed, in place of an old pass.
func OpenCI(junit, comment, summary string) (CI, error) {
	out := CI{junit, comment, summary}
	if junit != "" && filepath.Clean(junit) == filepath.Clean(comment) {
		return out, errors.New("--junit and --pr-comment name the same file")
	}
	if holdsOther(junit, "<testsuite") {
		return out, fmt.Errorf("--junit would overwrite %s, which is not a JUnit file", junit)
	}
	if holdsOther(comment, report.CommentMark) {
		return out, fmt.Errorf("--pr-comment would overwrite %s, which exp did not write", comment)
	}
	early := CI{junit: unlessPipe(junit), comment: unlessPipe(comment)}
	return out, early.Write(nil, errors.New("the run did not end"))
}

// DidNotRun puts a failure in place of an old pass, in each file that may be written.
func DidNotRun(junit, comment string, failure error) {
	if junit == comment {
		return
	}
	for _, one := range []CI{{junit: unlessPipe(junit)}, {comment: unlessPipe(comment)}} {
		if out, err := OpenCI(one.junit, one.comment, ""); err == nil {
			_ = out.Write(nil, failure) // the failure is the news, and the file already says that the run did not end
		}
	}
}

// unlessPipe is empty for a pipe, which takes one document.
func unlessPipe(path string) string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return ""
	}
	return path
}

func holdsOther(path, mark string) bool {
	old, _ := os.ReadFile(unlessPipe(path))
	return len(bytes.TrimSpace(old)) > 0 && !bytes.Contains(old, []byte(mark))
}

// Write tells of a run however it ended. Only the files that were asked for can fail it.
func (out CI) Write(r *results.Report, failure error) error {
	if err := out.appendSummary(r, failure); err != nil {
		fmt.Fprintln(os.Stderr, "exp: the step summary:", words.Printable(err.Error()))
	}
	return errors.Join(out.writeJUnit(r, failure), out.writeComment(r, failure))
}

func (out CI) writeComment(r *results.Report, failure error) error {
	if out.comment == "" {
		return nil
	}
	err := replace(out.comment, func(w io.Writer) error { return report.WriteComment(w, r, failure) })
	if err != nil {
		return fmt.Errorf("--pr-comment: %w", err)
	}
	return nil
}

func (out CI) writeJUnit(r *results.Report, failure error) (err error) {
	if out.junit == "" {
		return nil
	}
	var cases []results.CaseResult
	if r != nil && r.Cases != nil {
		var archive *results.Archive
		if archive, err = results.Open(r.Archive); err == nil {
			cases, err = archive.Cases()
		}
	}
	if err == nil {
		err = replace(out.junit, func(w io.Writer) error { return report.WriteJUnit(w, r, cases, failure) })
	}
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}

func (out CI) appendSummary(r *results.Report, failure error) error {
	if out.summary == "" {
		return nil
	}
	return writeTo(out.summary, os.O_APPEND, func(w io.Writer) error {
		fmt.Fprintln(w)
		if r == nil {
			return report.WriteFailure(w, report.Markdown, failure)
		}
		return report.Write(w, report.Markdown, r)
	})
}

func replace(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return writeTo(path, os.O_TRUNC, write)
}

func writeTo(path string, flag int, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}
