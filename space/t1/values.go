package t1

import (
	"encoding/json"
	"errors"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/internal/pyexpr"
)

var errNotAList = errors.New(`write a list of numbers or strings, such as "[16, 32, 64]"`)

// listFromJSON takes a lone value as a list of one.
func listFromJSON(data json.RawMessage) ([]space.Value, error) {
	values := make([]space.Value, 1)
	if json.Unmarshal(data, &values[0]) != nil && json.Unmarshal(data, &values) != nil {
		return nil, errNotAList
	}
	return values, nil
}

func knobValues(list pyexpr.Value) ([]space.Value, error) {
	items, isList := list.Go().([]pyexpr.Value)
	if !isList {
		items = []pyexpr.Value{list}
	}
	values := make([]space.Value, len(items))
	for i, item := range items {
		switch x := item.Go().(type) {
		case int64:
			values[i] = space.Int(x)
		case bool:
			values[i] = space.Bool(x)
		case float64:
			values[i] = space.Float(x)
		case string:
			values[i] = space.Text(x)
		default:
			return nil, errNotAList
		}
	}
	return values, nil
}

func pythonValue(v space.Value) pyexpr.Value {
	switch v {
	case space.Int(v.Int()):
		return pyexpr.Int(v.Int())
	case space.Bool(v.Bool()):
		return pyexpr.Bool(v.Bool())
	case space.Float(v.Float()):
		return pyexpr.Float(v.Float())
	default:
		return pyexpr.String(v.String())
	}
}

func pythonList(values []space.Value) pyexpr.Value {
	items := make([]pyexpr.Value, len(values))
	for i, v := range values {
		items[i] = pythonValue(v)
	}
	return pyexpr.List(items)
}
