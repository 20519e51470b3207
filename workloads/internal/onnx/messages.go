package onnx

func (d *decoder) model(message []byte) *Model {
	m := &Model{Functions: map[[2]string]*Function{}}
	for number, f := range d.fields(message) {
		switch number {
		case 7:
			m.Graph = d.graph(f.bytes)
		case 8:
			domain, _ := d.child(f.bytes, 1)
			if version, _ := d.child(f.bytes, 2); isStandard(domain.text()) {
				m.Opset = int64(version.number)
			} else if m.Opset == 0 {
				m.Opset = 1 // a model need not use a standard operator
			}
		case 25:
			key, function := d.function(f.bytes)
			m.Functions[key] = function
		}
	}
	return m
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

func qualified(domain, name string) string {
	if isStandard(domain) {
		return name
	}
	return domain + "." + name
}

func (d *decoder) graph(message []byte) *Graph {
	g := &Graph{}
	for number, f := range d.fields(message) {
		switch number {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f.bytes))
		case 5:
			g.Initializers = append(g.Initializers, d.tensor(f.bytes))
		case 11:
			g.Inputs = append(g.Inputs, d.declaration(f.bytes))
		case 12:
			g.Outputs = append(g.Outputs, d.declaration(f.bytes))
		case 13:
			g.Others = append(g.Others, d.declaration(f.bytes))
		case 15: // a sparse initializer, whose shape and type are not for kernels
			values, _ := d.child(f.bytes, 1)
			g.Initializers = append(g.Initializers, &Tensor{Name: d.tensor(values.bytes).Name, Shape: []int64{-1}})
		}
	}
	return g
}

func (d *decoder) function(message []byte) (key [2]string, function *Function) {
	function = &Function{Defaults: map[string]*Attribute{}}
	var domain, name, overload string
	for number, f := range d.fields(message) {
		switch number {
		case 1:
			name = f.text()
		case 4:
			function.Inputs = append(function.Inputs, f.text())
		case 5:
			function.Outputs = append(function.Outputs, f.text())
		case 7:
			function.Nodes = append(function.Nodes, d.node(f.bytes))
		case 10:
			domain = f.text()
		case 11:
			d.attribute(f.bytes, function.Defaults)
		case 13:
			overload = f.text()
		}
	}
	return [2]string{qualified(domain, name), overload}, function
}

func (d *decoder) node(message []byte) *Node {
	n := &Node{Attributes: map[string]*Attribute{}}
	var domain string
	for number, f := range d.fields(message) {
		switch number {
		case 1:
			n.Inputs = append(n.Inputs, f.text())
		case 2:
			n.Outputs = append(n.Outputs, f.text())
		case 3:
			n.Name = f.text()
		case 4:
			n.Operator = f.text()
		case 5:
			d.attribute(f.bytes, n.Attributes)
		case 7:
			domain = f.text()
		case 8:
			n.Overload = f.text()
		}
	}
	n.Operator = qualified(domain, n.Operator)
	return n
}

func (d *decoder) attribute(message []byte, into map[string]*Attribute) {
	a := &Attribute{}
	for number, f := range d.fields(message) {
		switch number {
		case 1:
			into[f.text()] = a
		case 2, 7:
			a.Floats = d.appendFloats(a.Floats, f)
		case 3, 8:
			a.Ints = d.appendInts(a.Ints, f)
		case 4:
			a.Text = f.text()
		case 5:
			a.Tensor = d.tensor(f.bytes)
		case 6:
			a.Graph = d.graph(f.bytes)
		case 21:
			a.Reference = f.text()
		}
	}
	// Writers that follow proto3 leave out a number that is 0, and give only its type.
	if kind, _ := d.child(message, 20); kind.number == 1 && a.Floats == nil {
		a.Floats = []float64{0}
	} else if kind.number == 2 && a.Ints == nil {
		a.Ints = []int64{0}
	}
}

func (d *decoder) declaration(message []byte) Declaration {
	name, _ := d.child(message, 1)
	kind, _ := d.child(message, 2)
	tensorKind, _ := d.child(kind.bytes, 1)
	element, _ := d.child(tensorKind.bytes, 1)
	shape, hasShape := d.child(tensorKind.bytes, 2)
	declared := Declaration{Name: name.text(), Type: Type(int64(element.number)), HasShape: hasShape}
	for _, f := range d.fields(shape.bytes) {
		symbol, _ := d.child(f.bytes, 2)
		dimension := Dimension{Extent: -1, Name: symbol.text()}
		if extent, ok := d.child(f.bytes, 1); ok {
			dimension.Extent = max(int64(extent.number), -1)
		}
		declared.Shape = append(declared.Shape, dimension)
	}
	return declared
}
