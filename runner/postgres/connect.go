package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

const (
	connectTimeout = 15 * time.Second
	// cancelTimeout is how long the server gets to confirm that a query was cancelled.
	cancelTimeout = 3 * time.Second
	redacted      = "[redacted]"
	// Replacing anything shorter would garble a message, and so spell it out.
	shortestPassword = 4
)

// settings reads a connection string, DATABASE_URL or the PG* variables. Its
// errors quote none of them: in a malformed one, any part may be the password.
func settings(database string) (*pgconn.Config, error) {
	database = strings.TrimSpace(cmp.Or(database, os.Getenv("DATABASE_URL")))
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if database == "" && !slices.ContainsFunc([]string{"PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"}, isSet) {
		return nil, errors.New("no database is named: set DATABASE_URL or PGHOST and its kin, or give --database")
	}
	// SQLAlchemy names its driver in the scheme.
	database = regexp.MustCompile(`^(?i)postgres(ql)?(\+\w+)?://`).ReplaceAllString(database, "postgres://")
	if err := unambiguous(database); err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(database)
	if err != nil {
		return nil, fmt.Errorf("the database settings cannot be read: %s", cause(err))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "exp")
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		// Merely hanging up would leave a slow query running on the server.
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelTimeout}
	}
	return config, nil
}

// unambiguous refuses a string in which a piece of the password could be taken
// for a host, a database or a setting, all of which messages name.
func unambiguous(database string) error {
	rest, isURL := strings.CutPrefix(database, "postgres://")
	if !isURL {
		if database != "" && !regexp.MustCompile(`^\w+\s*=`).MatchString(database) {
			return errors.New("the database must be a URL that starts with postgres://, or settings such as host=db dbname=app")
		}
		return nil
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return errors.New("the database URL is ambiguous: within a name or password, write @ as %40, / as %2F and ? as %3F")
	}
	return nil
}

// cause keeps the fixed words of the library's message, and drops what it quotes.
func cause(err error) string {
	parse, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return "they are malformed"
	}
	bare := *parse
	bare.ConnString = ""
	words := regexp.MustCompile("``: ([\\w /]*\\w)").FindStringSubmatch(bare.Error())
	if words == nil {
		return "they are malformed"
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return words[1] + ": " + file.Err.Error()
	}
	return words[1] + "; check the port and options, and that a % in a URL is written %25"
}

// Redact hides the password of any connection string in a message.
func Redact(message string) string {
	message = regexp.MustCompile(`(:/+[^:/\s]*:).*@`).ReplaceAllString(message, "${1}"+redacted+"@")
	return regexp.MustCompile(`(?i)(password\s*=).*`).ReplaceAllString(message, "${1}"+redacted)
}

// withoutPassword returns a new error that wraps nothing, since the library's
// errors carry the settings.
func withoutPassword(ctx context.Context, err error, password string) error {
	if ctx.Err() != nil {
		return errors.New("the query was interrupted")
	}
	message := err.Error()
	if len(password) >= shortestPassword {
		message = strings.ReplaceAll(message, password, redacted)
	}
	// A failed attempt is listed twice: with TLS and without.
	return errors.New(strings.Join(slices.Compact(strings.Split(strings.ReplaceAll(message, "\t", ""), "\n")), "\n"))
}
