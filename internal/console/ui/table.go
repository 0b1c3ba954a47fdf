package ui

import (
	"io"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/spillway-gateway/spillway/internal/render/table"
)

// Column says how a table shows one thing about each of its rows, which have the type T.
type Column[T any] struct {
	heading string
	cell    func(T) g.Node
	// figure sets the column to the right.
	figure bool
}

// NodeColumn is a column of markup, such as links or badges. A nil node leaves the cell empty.
func NodeColumn[T any](heading string, cell func(T) g.Node) Column[T] {
	return Column[T]{heading: heading, cell: cell}
}

// TextColumn is a column of words.
func TextColumn[T any](heading string, text func(T) string) Column[T] {
	return NodeColumn(heading, func(row T) g.Node { return g.Text(text(row)) })
}

// FigureColumn is a column of figures that are already written, such as amounts of money.
func FigureColumn[T any](heading string, text func(T) string) Column[T] {
	return TextColumn(heading, text).AsFigures()
}

// CountColumn is a column of whole numbers.
func CountColumn[T any, N int | int64](heading string, count func(T) N) Column[T] {
	return FigureColumn(heading, func(row T) string { return table.Count(count(row)) })
}

// AsFigures returns c set to the right, as figures are.
func (c Column[T]) AsFigures() Column[T] {
	c.figure = true
	return c
}

// drawnColumn has the markup of a column's cells, and how they fit.
type drawnColumn struct {
	heading, class string
	cells          []string
	width          int
}

func drawColumn(heading string, figure bool, cells []g.Node) (drawnColumn, error) {
	drawn := drawnColumn{heading: heading}
	var size extent
	for _, cell := range cells {
		var markup strings.Builder
		if err := (g.Group{cell}).Render(&markup); err != nil {
			return drawn, err
		}
		size.add(markup.String())
		drawn.cells = append(drawn.cells, markup.String())
	}
	drawn.class, drawn.width = size.fit(figure)
	drawn.width = max(drawn.width, longestWord(heading)) + cellPadding
	return drawn, nil
}

// Table has a line for each row, or a block where the lines would not fit.
func Table[T any](rows []T, columns ...Column[T]) g.Node {
	var drawn []drawnColumn
	for _, c := range columns {
		column, err := drawColumn(c.heading, c.figure, g.Map(rows, c.cell))
		if err != nil {
			return g.NodeFunc(func(io.Writer) error { return err })
		}
		drawn = append(drawn, column)
	}
	return drawTable(len(rows), drawn)
}

func drawTable(rows int, drawn []drawnColumn) g.Node {
	width := 0
	for _, column := range drawn {
		width += column.width
	}
	head := g.Map(drawn, func(c drawnColumn) g.Node {
		return h.Th(g.Attr("scope", "col"), h.Class(c.class), g.Text(c.heading))
	})
	var body g.Group
	for i := range rows {
		body = append(body, h.Tr(g.Map(drawn, func(c drawnColumn) g.Node {
			return h.Td(h.Class(c.class), h.Data("heading", c.heading), g.Raw(c.cells[i]))
		})))
	}
	return h.Div(h.Class("table "+widthClass(width)), h.Table(h.THead(h.Tr(head)), h.TBody(body)))
}

// TableOr is Table, or empty when there are no rows.
func TableOr[T any](empty g.Node, rows []T, columns ...Column[T]) g.Node {
	if len(rows) == 0 {
		return empty
	}
	return Table(rows, columns...)
}

// A card has room for mostShown items, and can unfold to mostFolded more.
const (
	mostShown  = 6
	mostFolded = 1000
)

// ShortTable is TableOr for a card that has room for only the first rows. The others unfold.
func ShortTable[T any](empty g.Node, rows []T, columns ...Column[T]) g.Node {
	if len(rows) <= mostShown {
		return TableOr(empty, rows, columns...)
	}
	rest := rows[mostShown:]
	folded, more := firstOf(rest, mostFolded)
	return g.Group{
		Table(rows[:mostShown], columns...),
		Fold("And "+table.Count(len(rest))+" more", false, Table(folded, columns...), more),
	}
}

// FirstOf returns as many items as a card has room for, and a note that counts the rest, if there are any.
func FirstOf[T any](items []T) (shown []T, more g.Node) { return firstOf(items, mostShown) }

func firstOf[T any](items []T, most int) (shown []T, more g.Node) {
	if len(items) <= most {
		return items, nil
	}
	return items[:most], Note("And " + table.Count(len(items)-most) + " more.")
}
