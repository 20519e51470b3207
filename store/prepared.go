package store

import "github.com/jmoiron/sqlx"

// selectOften is Select for a query that is asked of every study, where parsing it would cost more than running it.
func (s *Store) selectOften(into any, query string, args ...any) error {
	statement, known := s.statements.Load(query)
	if !known {
		fresh, err := s.db.Preparex(query)
		if err != nil {
			return err
		}
		// Closing the database closes its statements, also one that lost this race.
		statement, _ = s.statements.LoadOrStore(query, fresh)
	}
	return statement.(*sqlx.Stmt).Select(into, args...)
}
