package plaintext

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationPart = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([a-zµ]+)\s*`)
	shortUnits   = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
	wordUnits = map[string]time.Duration{
		"sec": time.Second, "second": time.Second, "min": time.Minute, "minute": time.Minute,
		"hr": time.Hour, "hour": time.Hour, "day": day, "week": 7 * day,
	}
)

// Duration reads a length of time as people write it: 90s, 1h30m, 2d, "8 hours" or 0. It gives at most a century.
func Duration(text string) (span time.Duration, ok bool) {
	const century = 36500 * day
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "+")
	if text == "" || text == "0" {
		return 0, text != ""
	}
	var total float64
	for text != "" {
		part := durationPart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		number, err := strconv.ParseFloat(part[1], 64)
		unit := max(shortUnits[part[2]], wordUnits[strings.TrimSuffix(part[2], "s")])
		if err != nil || unit == 0 {
			return 0, false
		}
		total, text = total+number*float64(unit), text[len(part[0]):]
	}
	return time.Duration(min(total+0.5, float64(century))), true
}
