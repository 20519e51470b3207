package store

import (
	"cmp"
	"reflect"
	"slices"
)

// LatestStudies gives, for each problem and device, the study that was tuned last
// among those that have trials and that keep accepts. A nil keep accepts all.
// A study yields to a clearly better one on another GPU of the same model.
func (s *Store) LatestStudies(keep func(Study) bool) (latest []Study, err error) {
	studies, err := s.Studies()
	if err != nil {
		return nil, err
	}
	if keep != nil {
		studies = slices.DeleteFunc(studies, func(study Study) bool { return !keep(study) })
	}
	settings := map[int64]string{}
	for _, study := range studies {
		settings[study.ID] = study.Settings()
	}
	compareSubjects := func(a, b Study) int {
		if order := cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(settings[a.ID], settings[b.ID])); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Threads, b.Threads), cmp.Compare(a.DeviceLabel(), b.DeviceLabel()))
	}
	slices.SortStableFunc(studies, compareSubjects)
	for _, study := range studies {
		if len(latest) == 0 || compareSubjects(latest[len(latest)-1], study) != 0 {
			latest = append(latest, study)
		} else if latest[len(latest)-1], err = s.preferred(latest[len(latest)-1], study); err != nil {
			return nil, err
		}
	}
	return latest, nil
}

// preferred keeps a short search, as after a requeue, from hiding a long one on the GPU next to it.
func (s *Store) preferred(later, earlier Study) (Study, error) {
	twin := earlier.Environment
	twin.Identity = later.Identity
	if twin != later.Environment || earlier.GraphHash != later.GraphHash || earlier.DataHash != later.DataHash ||
		earlier.Generator != later.Generator || !reflect.DeepEqual(earlier.Goal, later.Goal) {
		return later, nil
	}
	holder, err := s.Standing(later, false)
	if err != nil {
		return later, err
	}
	rival, err := s.Standing(earlier, false)
	if err != nil || rival.Winner == nil {
		return later, err
	}
	if holder.Winner == nil || rival.Winner.Fresh && rival.Winner.Beats(holder.Winner.Timing) &&
		later.Goal.Cost(rival.Winner.Trial) <= later.Goal.Cost(holder.Winner.Trial) {
		return earlier, nil
	}
	return later, nil
}
