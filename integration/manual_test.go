package integration

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

func TestEveryLinkInMarkdownResolves(t *testing.T) {
	t.Parallel()
	paths := markdownFiles(t, "..")
	pages := map[string]markdown{}
	anchors := map[string][]string{}
	for _, path := range paths {
		pages[path] = readMarkdown(t, path)
		anchors[path] = pages[path].anchors()
	}
	for _, path := range paths {
		for _, link := range pages[path].localLinks(t, path) {
			if _, err := os.Stat(link.file); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link.written)
			} else if link.anchor != "" && !slices.Contains(anchors[link.file], link.anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", path, link.written)
			}
		}
	}
}

func TestIndexListsEveryPageOfTheManual(t *testing.T) {
	t.Parallel()
	const index = "../docs/README.md"
	listed := map[string]bool{index: true}
	for _, link := range readMarkdown(t, index).localLinks(t, index) {
		listed[link.file] = true
	}
	for _, path := range markdownFiles(t, "../docs") {
		if !listed[path] {
			t.Errorf("%s does not link to %s", index, path)
		}
	}
}

// markdownFiles lists those below a folder, without hidden folders and tests' data.
func markdownFiles(t *testing.T, root string) []string {
	t.Helper()
	var paths []string
	check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		isLeftOut := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata"
		if entry.IsDir() && isLeftOut {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return nil
	}))
	if len(paths) == 0 {
		t.Fatalf("there is no Markdown in %s", root)
	}
	return paths
}

// localLink is a link or an image whose target is in the repository.
type localLink struct {
	written, file, anchor string
}

// localLinks resolves the page's links against its own path.
func (m markdown) localLinks(t *testing.T, path string) []localLink {
	t.Helper()
	var links []localLink
	for _, node := range m.nodes {
		var written string
		switch node := node.(type) {
		case *ast.Link:
			written = string(node.Destination)
		case *ast.Image:
			written = string(node.Destination)
		default:
			continue
		}
		target, err := url.Parse(written)
		check(t, err)
		if target.IsAbs() {
			continue
		}
		file := path
		if target.Path != "" {
			file = filepath.Join(filepath.Dir(path), target.Path)
		}
		links = append(links, localLink{written, file, target.Fragment})
	}
	return links
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors are those that GitHub gives the headings. Goldmark's own differ, in underscores for one.
func (m markdown) anchors() []string {
	var anchors []string
	earlier := map[string]int{}
	for _, node := range m.nodes {
		if node.Kind() != ast.KindHeading {
			continue
		}
		name := notInAnchors.ReplaceAllString(strings.ToLower(m.plainText(node)), "")
		name = strings.ReplaceAll(name, " ", "-")
		anchor := name
		if earlier[name] > 0 {
			anchor = fmt.Sprintf("%s-%d", name, earlier[name])
		}
		earlier[name]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

func (m markdown) plainText(parent ast.Node) string {
	var plain strings.Builder
	for _, node := range descendants(parent) {
		if words, isText := node.(*ast.Text); isText {
			plain.Write(words.Value(m.source))
		}
	}
	return plain.String()
}
