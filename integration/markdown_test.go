package integration

import (
	"os"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// markdown is a page of the manual, parsed as GitHub parses it.
type markdown struct {
	source []byte
	// nodes are in the order of the page.
	nodes []ast.Node
}

func readMarkdown(tb testing.TB, path string) markdown {
	tb.Helper()
	source, err := os.ReadFile(path)
	check(tb, err)
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	return markdown{source, descendants(root)}
}

func descendants(parent ast.Node) []ast.Node {
	var nodes []ast.Node
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		nodes = append(nodes, child)
		nodes = append(nodes, descendants(child)...)
	}
	return nodes
}
