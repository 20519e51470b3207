package store

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jmoiron/sqlx"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	applicationID = 0x4154554e // "ATUN"
	currentFormat = 2
)

// The scripts in migrations/N, in the order of their names, turn format N-1 into
// format N. A released folder never changes.
//
//go:embed migrations
var migrations embed.FS

var (
	errForeign = errors.New("it is not an autotune database, and was left untouched")
	errNewer   = errors.New("it was left untouched, and needs a newer autotune")
)

// formatOf gives 0 for a database without a schema, and refuses one that this release cannot read.
func formatOf(db sqlx.Queryer) (int, error) {
	var application, format, objects int
	err := db.QueryRowx(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &objects)
	switch {
	case hasCode(err, sqlite3.SQLITE_NOTADB):
		return 0, errForeign
	case err != nil:
		return 0, fmt.Errorf("%w; it was left untouched", err)
	case application == applicationID && format > currentFormat:
		return 0, fmt.Errorf("it has format %d and this release reads up to format %d, so %w", format, currentFormat, errNewer)
	case objects == 0 && (application == 0 || application == applicationID):
		return 0, nil
	case application != applicationID || format < 1:
		return 0, errForeign
	}
	return format, nil
}

// migrate always writes the header, so it also proves that the file is writable.
func migrate(tx *sqlx.Tx) error {
	format, err := formatOf(tx)
	if err != nil {
		return err
	}
	for next := format + 1; next <= currentFormat; next++ {
		if err := runScripts(tx, next); err != nil {
			return fmt.Errorf("moving to format %d: %w", next, err)
		}
	}
	_, err = tx.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, currentFormat))
	return err
}

func runScripts(tx *sqlx.Tx, format int) error {
	names, err := fs.Glob(migrations, fmt.Sprintf("migrations/%d/*.sql", format))
	if err != nil {
		return err
	}
	for _, name := range names {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(string(script)); err != nil {
			return err
		}
	}
	return nil
}
