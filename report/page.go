package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"

	"github.com/autotune/autotune/report/internal/units"
)

const pageName = "index.html"

// The page's markup, style and scripts. The scripts share one scope, and start once all have run.
//
//go:embed page
var pageFiles embed.FS

var pageTemplate = template.Must(template.ParseFS(pageFiles, "page/index.html"))

// overview is what the page reads when it opens. A problem's details are parsed only when it is shown.
type overview struct {
	Problems  []*summary  `json:"problems"`
	Rooflines []*roofline `json:"rooflines"`
	Histories []*history  `json:"histories"`
	// Files lists what lies beside the page and is about all problems.
	Files     []string                        `json:"files"`
	Multiples map[units.Unit][]units.Multiple `json:"multiples"`
}

// embedded gives a value as JSON for a script element. It holds no "<", so no text can end the element.
func embedded(value any) (template.JS, error) {
	text, err := json.Marshal(value)
	return template.JS(text), err
}

func renderPage(o overview, details map[string]template.JS) ([]byte, error) {
	o.Multiples = units.Multiples
	data, err := embedded(o)
	if err != nil {
		return nil, err
	}
	style, err := joinFiles("page/*.css")
	if err != nil {
		return nil, err
	}
	script, err := joinFiles("page/*.js")
	if err != nil {
		return nil, err
	}
	script = "'use strict';\n" + script
	digest := sha256.Sum256([]byte(script))
	size := len(data) + 2*len(script)
	for _, text := range details {
		size += len(text) + 1000
	}
	page := bytes.NewBuffer(make([]byte, 0, size))
	err = pageTemplate.Execute(page, map[string]any{
		"Problems": o.Problems, "Overview": data, "Details": details, "Style": template.CSS(style), "Script": template.JS(script),
		"Policy": fmt.Sprintf("default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'", base64.StdEncoding.EncodeToString(digest[:])),
	})
	return page.Bytes(), err
}

func joinFiles(pattern string) (joined string, err error) {
	names, err := fs.Glob(pageFiles, pattern)
	for _, name := range names {
		text, err := pageFiles.ReadFile(name)
		if err != nil {
			return "", err
		}
		joined += string(bytes.ReplaceAll(text, []byte("\r"), nil)) + "\n" // a browser would drop it, and then the digest would be wrong
	}
	return joined, err
}
