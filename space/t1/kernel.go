package t1

import "encoding/json"

// Kernel is a KernelSpecification as the file has it. Nothing in it has been checked.
type Kernel struct {
	Language, KernelName, KernelFile string
	CompilerOptions                  List[string]
	// KTT launches by these three.
	GlobalSize, LocalSize Axes
	GlobalSizeType        string
	// Kernel Tuner divides ProblemSize by the products of these.
	GridDivX, GridDivY, GridDivZ List[Expression]
	SharedMemory                 Expression
	Arguments                    []Argument
	ReferenceArguments           []Reference
}

// Axes are the sizes of a launch.
type Axes struct{ X, Y, Z Expression }

// Fill says what an array holds.
type Fill struct {
	FillType   string
	FillValue  Expression
	DataSource Expression // a path, or for a generator an expression in i
}

// Argument is an array or a scalar that the kernel is given.
type Argument struct {
	Name, Type, MemoryType, MemType, AccessType string
	Size, Output                                Expression
	Fill
}

// Reference is what an argument must hold after a call.
type Reference struct {
	TargetName, ValidationMethod string
	ValidationThreshold          Expression
	Fill
}

// List is a JSON list, or one item in place of it.
type List[T any] []T

// UnmarshalJSON reads either form.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]T)(l))
}
