package cmd_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/exp/exp/results/alert/alerttest"
)

// Scripts also have:
//
//	webhook          start a Slack webhook, and set SLACK_WEBHOOK_URL and $SECRET
//	posts N          check how many messages it got since the last check, and print them
//	unwritten TEXT   check that no file under the script's folder holds TEXT
func init() {
	var webhooks sync.Map
	scriptCommands["webhook"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		w := alerttest.New()
		webhooks.Store(ts, w)
		ts.Defer(w.Close)
		ts.Setenv("SLACK_WEBHOOK_URL", w.URL)
		ts.Setenv("SECRET", alerttest.Secret)
	}
	scriptCommands["posts"] = func(ts *testscript.TestScript, neg bool, args []string) {
		need(ts, neg, args, 1)
		w, _ := webhooks.Load(ts)
		posts := w.(*alerttest.Webhook).Take()
		for _, p := range posts {
			fmt.Fprintf(ts.Stdout(), "%sactive: %v\n", p.Text, p.Active)
		}
		if strconv.Itoa(len(posts)) != args[0] {
			ts.Fatalf("%d posts", len(posts))
		}
	}
	scriptCommands["unwritten"] = func(ts *testscript.TestScript, neg bool, args []string) {
		need(ts, neg, args, 1)
		ts.Check(filepath.WalkDir(ts.MkAbs("."), func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), args[0]) {
				return fmt.Errorf("%s holds it", path)
			}
			return err
		}))
	}
}
