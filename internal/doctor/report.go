package doctor

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spillway-gateway/spillway/internal/render/table"
)

// Report is all that was found.
type Report struct {
	// Passed is set if no check failed.
	Passed   bool           `json:"passed"`
	Counts   map[Status]int `json:"counts"`
	Sections []Section      `json:"sections"`
}

// NewReport sums sections up.
func NewReport(sections []Section) Report {
	counts := map[Status]int{OK: 0, NotChecked: 0, Warning: 0, Failed: 0}
	for _, section := range sections {
		for _, f := range section.Findings {
			counts[f.Status]++
		}
	}
	return Report{Passed: counts[Failed] == 0, Counts: counts, Sections: sections}
}

// WriteJSON writes r for a program.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteText writes r for a terminal. The failures come again at the end, where a long report does not bury them.
func (r Report) WriteText(w io.Writer) error {
	const row = "  %-11s  %-13s  %s"
	var page table.Page
	var failures []string
	for _, section := range r.Sections {
		page.Say("%s", section.title())
		for _, f := range section.Findings {
			page.Say(row, f.Status, f.Check, f.Message)
			if f.Fix != "" {
				page.Say(row, "", "", "Fix: "+f.Fix)
			}
			if f.Status == Failed {
				failures = append(failures, section.title()+": "+f.Check)
			}
		}
		page.Break()
	}
	page.Say("%d ok, %d not checked, %s, %d failed.",
		r.Counts[OK], r.Counts[NotChecked], table.Plural(r.Counts[Warning], "warning"), r.Counts[Failed])
	for _, failure := range failures {
		page.Say("  %s", failure)
	}
	return page.Write(w)
}

func (s Section) title() string {
	title := s.Kind + " " + s.Name
	if s.URL != "" {
		title += " at " + s.URL
	}
	if s.Address != "" {
		title += fmt.Sprintf(" (%s)", s.Address)
	}
	return title
}
