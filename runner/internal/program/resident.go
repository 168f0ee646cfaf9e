package program

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// ErrEnded means that a [Resident] ended of itself before it replied.
var ErrEnded = errors.New("the process ended")

// A Resident is a process that stays up, and answers a line with a line. Its last argument is
// a mark that no text can guess. It starts each reply with that, and may print what it likes besides.
type Resident struct {
	mark   []byte
	input  io.Writer
	output *bufio.Reader
	kill   context.CancelFunc
	// The rest may be read once ended is closed.
	ended  chan struct{}
	state  *os.ProcessState
	stderr tail
}

// Start starts a resident in a folder. It ends with this program at the latest.
func Start(dir, path string, args ...string) (*Resident, error) {
	// Unlike StdoutPipe's, this pipe can still be read after the process has ended.
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer outputEnd.Close()
	ctx, kill := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = output.Close() }) // a child that has left the group may hold the other end
	r := &Resident{mark: []byte(rand.Text()), output: bufio.NewReader(output), kill: kill, ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, path, append(args, string(r.mark))...)
	cmd.Dir, cmd.WaitDelay = dir, pipeGrace
	cmd.Env = append([]string{"PYTHONIOENCODING=utf-8"}, cmd.Environ()...)
	cmd.Stdout, cmd.Stderr = outputEnd, &r.stderr
	if r.input, err = cmd.StdinPipe(); err == nil {
		err = startTree(cmd)
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("%s does not start: %w", path, err)
	}
	release := tether(cmd)
	go func() {
		_ = waitTree(cmd) // the state tells
		release()
		r.state = cmd.ProcessState
		close(r.ended)
	}()
	return r, nil
}

// Ask sends one line and returns the reply, within the options' timeout. After an error the process is gone.
func (r *Resident) Ask(ctx context.Context, o Options, line []byte) ([]byte, error) {
	ctx, cancel := o.limit(ctx)
	defer cancel()
	spare := context.AfterFunc(ctx, r.kill)
	_, _ = r.input.Write(append(line, '\n')) // if it has ended, reading says so
	reply, err := r.reply()
	if spare() && err == nil {
		return reply, nil
	}
	r.Stop()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, errTooLarge):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrEnded, r.stderr.explain(r.state.String()))
}

// reply passes over unmarked lines, however long.
func (r *Resident) reply() ([]byte, error) {
	for {
		part, err := r.output.ReadSlice('\n')
		part, marked := bytes.CutPrefix(part, r.mark)
		reply := bytes.Clone(part)
		for errors.Is(err, bufio.ErrBufferFull) && len(reply) <= maxOutput {
			if part, err = r.output.ReadSlice('\n'); marked {
				reply = append(reply, part...)
			}
		}
		if len(reply) > maxOutput {
			return nil, errTooLarge
		}
		if marked || err != nil {
			return reply, err
		}
	}
}

// Stop ends the process and its children.
func (r *Resident) Stop() {
	r.kill()
	<-r.ended
}
