package handwritten

import "slices"

// DataFiles lists the files that hold the kernel's data and references.
func (d *Declaration) DataFiles() []string {
	var paths []string
	for _, fill := range d.Fills {
		paths = append(paths, fill.path)
	}
	for _, e := range d.Expectations {
		paths = append(paths, e.Fill.path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}
