package store

import (
	"regexp"
	"strings"
	"testing"
)

const manualPath = "../docs/database.md"

func TestTheManualsQueriesFindRows(t *testing.T) {
	s, err := OpenReadOnly(restore(t, currentFormat))
	must(t, err)
	defer s.Close()
	queries := regexp.MustCompile(`(?ms)^SELECT .*?;$`).FindAllString(contentOf(t, manualPath), -1)
	if len(queries) == 0 {
		t.Fatal("the manual has no queries")
	}
	for _, query := range queries {
		var rows int
		if err := s.db.Get(&rows, "SELECT count(*) FROM ("+strings.TrimSuffix(query, ";")+")"); rows == 0 {
			t.Errorf("%s\nfinds nothing: %v", query, err)
		}
	}
}

func TestTheManualNamesEveryTableViewAndColumnOfTrials(t *testing.T) {
	var names []string
	must(t, temporaryFixture(t).db.Select(&names, `SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')
		UNION SELECT name FROM pragma_table_info('trials')`))
	manual := contentOf(t, manualPath)
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("%s lacks %s", manualPath, name)
		}
	}
}
