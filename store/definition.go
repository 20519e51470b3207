package store

// Definition gives the text of a study's workload file, which is empty if that could not be kept.
func (s *Store) Definition(study int64) (text string, err error) {
	err = s.db.Get(&text, `SELECT coalesce(definition, '') FROM studies JOIN versions ON versions.id = version_id WHERE studies.id = ?`, study)
	return text, err
}
