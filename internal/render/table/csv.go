package table

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// CSV streams rows that a spreadsheet opens as text and numbers, never as formulas.
type CSV struct {
	out *csv.Writer
	row []string
}

// NewCSV returns a CSV that writes to w. Call Flush after the last row.
func NewCSV(w io.Writer) *CSV { return &CSV{out: csv.NewWriter(w)} }

// Write writes one row. A cell that would start a formula gets an apostrophe in front.
func (c *CSV) Write(cells ...string) error {
	c.row = c.row[:0]
	for _, cell := range cells {
		if startsFormula(cell) {
			cell = "'" + cell
		}
		c.row = append(c.row, cell)
	}
	return c.out.Write(c.row)
}

// Unguarded returns a cell as it was before Write guarded it.
func Unguarded(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && startsFormula(text) {
		return text
	}
	return cell
}

// Flush writes what is buffered, and returns the first error of any write.
func (c *CSV) Flush() error {
	c.out.Flush()
	return c.out.Error()
}

var negativeNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)

func startsFormula(cell string) bool {
	if cell == "" || isLetterOrDigit(cell[0]) {
		return false
	}
	// Some spreadsheets trim a cell before they look at it.
	trimmed := strings.TrimLeftFunc(cell, unicode.IsSpace)
	startsWithControl := strings.IndexAny(cell, "\t\r\n") == 0
	startsWithSign := strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0
	return startsWithControl || (startsWithSign && !negativeNumber.MatchString(cell))
}

func isLetterOrDigit(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
