package admission_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-gateway/spillway/internal/testenv"
)

// answeringPackages are those that give a call its reason or its error.
var answeringPackages = []string{
	"extproc", "ratelimit", "xds", "internal/admission", "internal/call", "internal/llmapi",
	"internal/llmapi/translate", "internal/stored",
}

// TestTheManualListsEveryReason reads the source, since each error's code is written where the error arises.
func TestTheManualListsEveryReason(t *testing.T) {
	var reasons []string
	for _, folder := range answeringPackages {
		files, _ := filepath.Glob(filepath.Join("../..", folder, "*.go"))
		if len(files) == 0 {
			t.Fatalf("there is no package %s", folder)
		}
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				reasons = append(reasons, reasonsIn(t, file)...)
			}
		}
	}
	testenv.ListedOnPage(t, "../../docs/reference/errors.md", reasons)
}

// reasonHolder matches the types, fields, constants and functions that are given a reason or a code.
var reasonHolder = regexp.MustCompile(`^(Reason|Omission|Code|[Cc]ode[A-Z]\w+|badRequest|overLimit)$`)

// reasonsIn returns the string literals that a file gives to a reasonHolder.
func reasonsIn(t *testing.T, file string) (reasons []string) {
	t.Helper()
	source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	note := func(holder, value ast.Expr) {
		literal, isLiteral := value.(*ast.BasicLit)
		if isLiteral && literal.Kind == token.STRING && reasonHolder.MatchString(nameOf(holder)) {
			reasons = append(reasons, strings.Trim(literal.Value, `"`))
		}
	}
	for node := range ast.Preorder(source) {
		switch n := node.(type) {
		case *ast.ValueSpec:
			for i, value := range n.Values {
				note(n.Type, value)
				note(n.Names[i], value)
			}
		case *ast.KeyValueExpr:
			note(n.Key, n.Value)
		case *ast.AssignStmt:
			for i, value := range n.Rhs {
				note(n.Lhs[i], value)
			}
		case *ast.CallExpr:
			if len(n.Args) > 0 {
				note(n.Fun, n.Args[0])
			}
		}
	}
	return reasons
}

// nameOf returns the last part of a name such as err.Code, and nothing for any other expression.
func nameOf(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
