package change

// Bisection is what bisect gives: a hunt for each workload that regressed.
type Bisection struct {
	Good  Revision `json:"good"`
	Bad   Revision `json:"bad"`
	Hunts []*Hunt  `json:"workloads"`
	// Notes give the verdicts of the workloads that were not hunted.
	Notes []string `json:"notes,omitempty"`
}

// Hunt is what bisect found for one workload.
type Hunt struct {
	// Overall compares GOOD with BAD, and Row the culprit with its parent.
	Overall *Row      `json:"overall"`
	Culprit *Revision `json:"culprit"`
	Row     *Row      `json:"comparison,omitempty"`
	// Suspects are the commits that remain if some could not be tested.
	Suspects []Revision `json:"suspects,omitempty"`
	Probes   []Probe    `json:"probes"`
}

// Probe is a commit that bisect tried. Its ratio is over GOOD.
type Probe struct {
	Revision
	Outcome Outcome `json:"outcome"`
	*Ratio
	Note string `json:"note,omitempty"`
}

// Outcome is which side of the culprit a commit is on.
type Outcome string

// The outcomes.
const (
	Good    Outcome = "good"
	Bad     Outcome = "bad"
	Skipped Outcome = "skipped" // it cannot be built or timed
)
