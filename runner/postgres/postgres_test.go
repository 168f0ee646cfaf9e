package postgres_test

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/exp/exp/runner/dataset"
	"github.com/exp/exp/runner/postgres"
	"github.com/exp/exp/runner/postgres/postgrestest"
)

func extract(ctx context.Context, database, query string) (string, error) {
	var out strings.Builder
	_, err := dataset.Write(&out, postgres.Episodes(ctx, database, query))
	return strings.TrimSpace(out.String()), err
}

func wantRows(t *testing.T, database, query, want string) {
	t.Helper()
	got, err := extract(t.Context(), database, query)
	if err != nil || got != want {
		t.Fatalf("%s\ngot  %s, %v\nwant %s", query, got, err, want)
	}
	set, err := dataset.Read("extract", strings.NewReader(got))
	if err != nil {
		t.Fatal(err)
	}
	_ = set.Close()
}

func wantError(t *testing.T, database, query, want string) {
	t.Helper()
	got, err := extract(t.Context(), database, query)
	if err == nil || got != "" || !strings.Contains(err.Error(), want) {
		t.Fatalf("%s on %s\ngot  %q, %v\nwant an error with %q", query, database, got, err, want)
	}
	if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "Zq9") {
		t.Errorf("the password shows: %v", err)
	}
}

func execute(t *testing.T, database string, statements ...string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for _, statement := range statements {
		if err := conn.Exec(t.Context(), statement).Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnARealServer(t *testing.T) {
	db := postgrestest.Start(t)
	execute(t, db, `CREATE TABLE shows (id int); INSERT INTO shows VALUES (1), (2); CREATE SEQUENCE counter;
		CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM shows RETURNING id'`)
	for name, test := range map[string]func(*testing.T, string){
		"values keep their meaning":             values,
		"queries work as people type them":      spellings,
		"nothing can write":                     readOnly,
		"a result that is no dataset is named":  badResults,
		"settings come from the environment":    environment,
		"the password is in no error":           secrecy,
		"an interrupted query stops the server": interruption,
	} {
		t.Run(name, func(t *testing.T) { test(t, db) })
	}
}

func values(t *testing.T, db string) {
	for expression, want := range map[string]string{
		`E'{"z": 1.10,\n "a": [2]}'::json`:            `{"z":1.10,"a":[2]}`,
		`'{"z": 1, "a": null}'::jsonb`:                `{"a":null,"z":1}`,
		`'{"a": 1}'::text`:                            `"{\"a\": 1}"`,
		`9223372036854775807`:                         `9223372036854775807`,
		`12345678901234567890.1234567890`:             `12345678901234567890.1234567890`,
		`0.1::float8 + 0.2`:                           `0.30000000000000004`,
		`ARRAY['NaN', '-Infinity']::float8[]`:         `["NaN","-Infinity"]`,
		`'NaN'::numeric`:                              `"NaN"`,
		`ARRAY[[1, NULL], [3, 4]]`:                    `[[1,null],[3,4]]`,
		`ARRAY['{"a": 1}'::jsonb]`:                    `[{"a":1}]`,
		`'2027-01-02 12:04:05.678+09'::timestamptz`:   `"2027-01-02T03:04:05.678+00:00"`,
		`'2027-01-02'::date`:                          `"2027-01-02"`,
		`'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid`:    `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`,
		`'\x00ff'::bytea`:                             `"\\x00ff"`,
		`NULL`:                                        `null`,
		`true`:                                        `true`,
		`E'日本語 <b>\n'`:                                `"日本語 <b>\n"`,
		`(SELECT s FROM shows s ORDER BY id LIMIT 1)`: `{"id":1}`,
	} {
		wantRows(t, db, "SELECT "+expression+" AS episode", `{"episode":`+want+`}`)
	}
	execute(t, db, `CREATE DATABASE old ENCODING 'LATIN1' TEMPLATE template0`)
	wantRows(t, strings.TrimSuffix(db, "postgres")+"old", `SELECT 'é' || chr(241) AS v;`, `{"v":"éñ"}`)
}

func spellings(t *testing.T, db string) {
	for _, query := range []string{
		"SELECT id FROM shows ORDER BY id DESC",
		"SELECT id FROM shows ORDER BY id DESC -- newest; first",
		"-- 一覧; all\nSELECT id FROM shows WHERE ';' <> '語' ORDER BY id DESC; -- done;\n\n",
		"WITH s AS (TABLE shows) SELECT * FROM s ORDER BY 1 DESC;;",
	} {
		wantRows(t, db, query, `{"id":2}`+"\n"+`{"id":1}`)
	}
}

func readOnly(t *testing.T, db string) {
	for query, want := range map[string]string{
		"DELETE FROM shows":                                  "one SELECT",
		"DELETE FROM shows RETURNING id;":                    "one SELECT",
		"WITH d AS (DELETE FROM shows RETURNING id) TABLE d": "one SELECT",
		"SELECT id INTO other FROM shows":                    "one SELECT",
		"COMMIT":                                             "one SELECT",
		"SET TRANSACTION READ WRITE":                         "one SELECT",
		"-- nothing":                                         "one SELECT",
		"COMMIT; DELETE FROM shows":                          "several statements",
		"TABLE shows; DELETE FROM shows":                     "several statements",
		"TABLE shows) a, (SELECT 1":                          "syntax error",
		"SELECT wipe()":                                      "read-only transaction",
		"SELECT nextval('counter');":                         "read-only transaction",
		"SELECT set_config('transaction_read_only', 'off', true), wipe()":     "read-only transaction",
		"SELECT set_config('transaction_read_only', 'off', false), wipe() ; ": "read-only transaction",
	} {
		wantError(t, db, query, want)
	}
	wantRows(t, db, "SELECT count(*), (SELECT is_called FROM counter) FROM shows", `{"count":2,"is_called":false}`)
}

func badResults(t *testing.T, db string) {
	for query, want := range map[string]string{
		"SELECT * FROM shows a, shows b":                  `columns 1 and 2 are both named "id"`,
		"SELECT id, id + 1 FROM shows":                    "column 2 has no name",
		"SELECT 7 AS id FROM shows":                       `row 2: duplicate id "7", first seen in row 1`,
		"SELECT nullif(id, 2) AS id FROM shows":           "row 2: the id is null",
		`SELECT '{"a":1,"a":2}'::json AS v`:               `row 1: duplicate key "a"`,
		"SELECT id FROM shows\x00 WHERE false":            "NUL",
		"SELECT id FROM shows WHERE false":                "no rows",
		"SELECT id FROM shows WHERE id = $1":              "parameter",
		"SELECT id,\nidd FROM shows":                      "line 2: column \"idd\" does not exist\nPerhaps",
		"SELECT 1/(9-n) AS v FROM generate_series(1,9) n": "division by zero",
	} {
		wantError(t, db, query, want)
	}
}

func environment(t *testing.T, db string) {
	const query, want = "SELECT 1 AS id", `{"id":1}`
	u, _ := url.Parse(db)
	for name, value := range map[string]string{
		"DATABASE_URL": "", "PGHOST": u.Hostname(), "PGPORT": u.Port(), "PGUSER": "tester",
		"PGPASSWORD": postgrestest.Password, "PGDATABASE": "postgres",
	} {
		t.Setenv(name, value)
	}
	wantRows(t, "", query, want)
	t.Setenv("PGDATABASE", "missing")
	t.Setenv("DATABASE_URL", strings.Replace(db, "postgres:", "postgresql+psycopg2:", 1)+"\n")
	wantRows(t, "", query, want)
}

func secrecy(t *testing.T, db string) {
	u, _ := url.Parse(db)
	// Even a string that was misread could reach only this server.
	t.Setenv("PGHOST", u.Hostname())
	t.Setenv("PGPORT", u.Port())
	with := func(password string) string { return strings.Replace(db, postgrestest.Password, password, 1) }
	for database, want := range map[string]string{
		with("hunter2-wrong"):                "authentication failed",
		with("hunter2@Zq9"):                  "%40",
		with("12/hunter2"):                   "%2F",
		with("hunter2%Zq9"):                  "%25",
		db + "?sslmode=perhaps":              "TLS",
		db + "?sslrootcert=/none":            "no such file",
		"jdbc:" + db + "?ssl=true":           "starts with postgres://",
		"user=tester password = hunter2 Zq9": "cannot be read",
		"port=x password = 'hunter2 Zq9'":    "invalid port",
		db + postgrestest.Password:           "does not exist",
	} {
		wantError(t, database, "SELECT 1 AS id", want)
	}
	wantError(t, db, "SELECT '"+postgrestest.Password+"'::int AS id", `"[redacted]"`)
}

func interruption(t *testing.T, db string) {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := extract(ctx, db, "SELECT pg_sleep(600)"); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Fatal(err)
	}
	wantRows(t, db, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", `{"count":0}`)
}

func BenchmarkAMillionRows(b *testing.B) {
	db, path := postgrestest.Start(b), filepath.Join(b.TempDir(), "out.jsonl")
	for b.Loop() {
		rows := postgres.Episodes(b.Context(), db, "SELECT n AS id, repeat('word ', 40) AS text FROM generate_series(1, 1000000) n")
		if _, err := dataset.Save(path, true, rows); err != nil {
			b.Fatal(err)
		}
	}
}
