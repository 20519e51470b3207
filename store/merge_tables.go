package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
)

// A mergeRule says how the rows of a table travel. Their columns, and which
// of those hold ids, are read from the schema.
type mergeRule struct {
	table string
	// key lists the columns that identify a row in any database.
	key string
	// replaceIf says when their row replaces ours with the same key. It is empty for never.
	replaceIf string
	// merged holds, by column, what a replaced row gets instead of their value.
	merged map[string]string
	// undeclared gives the table of each id that the schema has no foreign key for. Such an id may be 0, for none.
	undeclared map[string]string
}

// mergeRules has each table after those that it refers to.
var mergeRules = []mergeRule{
	{table: "runs", key: "uid", replaceIf: `(theirs.ended_at NOT NULL, theirs.used_s) > (ours.ended_at NOT NULL, ours.used_s)`},
	{table: "problems", key: "workload sizes types"},
	{table: "versions", key: "problem_id graph_hash"},
	{table: "environments", key: "target device identity threads driver compiler flags method cache"},
	{table: "studies", key: "version_id environment_id data_hash", replaceIf: `ours.id IN (SELECT id FROM shared WHERE theirs_newer)`},
	{table: "sources", key: "hash"},
	{
		table: "trials", key: "study_id schedule source_hash",
		// A wrong answer is never forgotten, nor is a failure that followed the same measurement.
		replaceIf: `CASE WHEN (ours.status = 'ok') != (theirs.status = 'ok') AND (ours.ended_at = theirs.ended_at OR 'wrong' IN (ours.status, theirs.status))
			THEN ours.status = 'ok' ELSE ours.study_id IN (SELECT id FROM shared WHERE theirs_newer) END`,
		// Neither pruned samples nor a missing energy take anything away.
		merged: map[string]string{
			"samples_us": `coalesce(theirs.samples_us, iif(ours.time_us = theirs.time_us, ours.samples_us, NULL))`,
			"energy_j":   `coalesce(theirs.energy_j, ours.energy_j)`,
		},
	},
	{table: "rounds", key: "study_id purpose run_id ended_at", undeclared: map[string]string{"last_trial_id": "trials"}},
	{table: "retimings", key: "round_id place"},
	{
		table: "limits", key: "study_id", replaceIf: `theirs.bytes_per_s > ours.bytes_per_s OR theirs.flops_per_s > ours.flops_per_s`,
		merged: map[string]string{
			"bytes_per_s": `max(ours.bytes_per_s, theirs.bytes_per_s)`, "flops_per_s": `max(ours.flops_per_s, theirs.flops_per_s)`,
			"arithmetic": `iif(theirs.flops_per_s > ours.flops_per_s, theirs.arithmetic, ours.arithmetic)`,
		},
	},
	{table: "files", key: "hash"},
	{table: "snapshots", key: "run_id problem_id choice"},
	{table: "duels", key: "run_id environment_id old_kernel new_kernel"},
}

// A copier writes the SQL that merges one table from the attached database
// "other". For a table T it makes the view their_T, which shows their rows with
// our ids, and, if T has ids of its own, the table ids_T that translates them.
type copier struct {
	mergeRule
	columns []column
}

type column struct {
	Name     string
	Nullable bool
	// Parent is the table whose ids the column holds, if any.
	Parent string
}

func describeTables(db sqlx.Queryer) ([]copier, error) {
	copiers := make([]copier, len(mergeRules))
	for i, rule := range mergeRules {
		c := &copiers[i]
		c.mergeRule = rule
		err := sqlx.Select(db, &c.columns, `SELECT name, NOT ("notnull" OR pk) AS nullable,
			coalesce((SELECT "table" FROM pragma_foreign_key_list(?1, 'main') WHERE "from" = name AND coalesce("to", 'id') = 'id'),
				iif(name = 'id', ?1, '')) AS parent FROM pragma_table_info(?1, 'main')`, rule.table)
		if err != nil {
			return nil, err
		}
		for j, column := range c.columns {
			if parent, ok := rule.undeclared[column.Name]; ok {
				c.columns[j].Parent = parent
			}
		}
	}
	return copiers, nil
}

func (c copier) hasIDs() bool { return c.columns[0].Name == "id" }

// list joins a text for each column, leaving out the empty ones.
func (c copier) list(separator string, text func(column) string) string {
	var texts []string
	for _, column := range c.columns {
		if t := text(column); t != "" {
			texts = append(texts, t)
		}
	}
	return strings.Join(texts, separator)
}

// sameKey is spelt as the tables' unique indexes are, so that it uses them.
func (c copier) sameKey() string {
	return c.list(" AND ", func(column column) string {
		switch {
		case !slices.Contains(strings.Fields(c.key), column.Name):
			return ""
		case column.Nullable:
			return fmt.Sprintf(`coalesce(ours.%[1]s, '') = coalesce(theirs.%[1]s, '')`, column.Name)
		}
		return fmt.Sprintf(`ours.%[1]s = theirs.%[1]s`, column.Name)
	})
}

// match gives each of their rows the id of ours with the same key, or else a new one. New ids keep their order.
func (c copier) match() []string {
	translated := c.list(", ", func(column column) string {
		if column.Parent == "" {
			return column.Name
		}
		id := fmt.Sprintf(`(SELECT ours FROM ids_%s WHERE theirs = t.%s)`, column.Parent, column.Name)
		if c.undeclared[column.Name] != "" {
			id = "coalesce(" + id + ", 0)"
		}
		return id + " AS " + column.Name
	})
	view := fmt.Sprintf(`CREATE TEMP VIEW their_%[1]s AS SELECT t.rowid AS their_id, %[2]s FROM other.%[1]s t`, c.table, translated)
	if !c.hasIDs() {
		return []string{view}
	}
	return []string{
		fmt.Sprintf(`CREATE TEMP TABLE ids_%s (theirs INTEGER PRIMARY KEY, ours INTEGER, added INTEGER)`, c.table),
		view,
		fmt.Sprintf(`WITH found AS MATERIALIZED (SELECT their_id, (SELECT id FROM main.%[1]s ours WHERE %[2]s) AS id FROM their_%[1]s theirs)
			INSERT INTO ids_%[1]s SELECT their_id,
				coalesce(id, (SELECT coalesce(max(id), 0) FROM main.%[1]s) + sum(id IS NULL) OVER (ORDER BY their_id)), id IS NULL FROM found`,
			c.table, c.sameKey()),
	}
}

func (c copier) copy() []string {
	names := c.list(", ", func(column column) string { return column.Name })
	same, missing := c.sameKey(), fmt.Sprintf(`NOT EXISTS (SELECT 1 FROM main.%s ours WHERE %s)`, c.table, c.sameKey())
	if c.hasIDs() {
		same = fmt.Sprintf(`their_id IN (SELECT theirs FROM ids_%s WHERE NOT added) AND ours.id = theirs.id`, c.table)
		missing = fmt.Sprintf(`their_id IN (SELECT theirs FROM ids_%s WHERE added)`, c.table)
	}
	statements := []string{fmt.Sprintf(`INSERT INTO main.%[1]s (%[2]s) SELECT %[2]s FROM their_%[1]s theirs WHERE %[3]s`, c.table, names, missing)}
	if c.replaceIf == "" {
		return statements
	}
	assignments := c.list(", ", func(column column) string {
		if value, special := c.merged[column.Name]; special {
			return column.Name + " = " + value
		}
		if column.Name == "id" || slices.Contains(strings.Fields(c.key), column.Name) {
			return ""
		}
		return column.Name + " = theirs." + column.Name
	})
	return append(statements, fmt.Sprintf(`UPDATE main.%[1]s AS ours SET %[2]s FROM their_%[1]s theirs WHERE %[3]s AND (%[4]s)`,
		c.table, assignments, same, c.replaceIf))
}
