package config

import (
	"fmt"
	"strconv"
	"strings"
)

// Path says where in a configuration something is, such as services[chat].rate_limits.users.
type Path struct {
	// Kind is the top-level list, such as "services". It is empty for a setting outside those lists.
	Kind string `json:"kind,omitempty"`
	// Name is the resource's name; empty when it has no usable one.
	Name string `json:"name,omitempty"`
	// Index is the resource's position in its list. It tells apart resources of one name.
	Index int `json:"-"`
	// Field is the way down from there, such as "destinations[0].tier".
	Field string `json:"field,omitempty"`
}

// In returns the path of a field below p.
func (p Path) In(field string) Path {
	if p.Field != "" {
		field = p.Field + "." + field
	}
	p.Field = field
	return p
}

// At returns the path of a list's item or a map's entry below p.
func (p Path) At(key any) Path {
	p.Field += fmt.Sprintf("[%v]", key)
	return p
}

func (p Path) String() string {
	if p.Kind == "" {
		return p.Field
	}
	name := p.Name
	if name == "" {
		name = strconv.Itoa(p.Index)
	}
	return strings.TrimSuffix(p.Kind+"["+name+"]."+p.Field, ".")
}

// Problem is one thing that is wrong, or doubtful, in a configuration. It never holds a secret.
type Problem struct {
	// File and Line are set when the problem's place in a file is known.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Path    Path   `json:"path,omitzero"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	var parts []string
	if p.File != "" {
		parts = append(parts, strings.TrimSuffix(p.File+":"+strconv.Itoa(p.Line), ":0"))
	}
	if path := p.Path.String(); path != "" {
		parts = append(parts, path)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// MaxProblems is how many problems a list holds before it ends with a note that there are more.
const MaxProblems = 50

// Problems is a list of problems, and the error that reading or building a configuration gives.
type Problems []Problem

// Add appends problems until the list is full.
func (ps *Problems) Add(problems ...Problem) {
	for _, p := range problems {
		switch {
		case len(*ps) < MaxProblems:
			*ps = append(*ps, p)
		case len(*ps) == MaxProblems:
			*ps = append(*ps, Problem{File: p.File, Message: fmt.Sprintf("there are more than these %d", MaxProblems)})
		}
	}
}

// Full reports whether Add would drop a problem, so that callers can spare the work of wording it.
func (ps Problems) Full() bool { return len(ps) > MaxProblems }

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
