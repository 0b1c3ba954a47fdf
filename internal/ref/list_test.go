package ref

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSplitList(t *testing.T) {
	for text, want := range map[string][]string{
		" ,\n":              nil,
		"a, b,c\r\n\r\nd e": {"a", "b", "c", "d e"},
		`R&D, Sales (EMEA),CORP\eng,/eng/a,研究`: {"R&D", "Sales (EMEA)", `CORP\eng`, "/eng/a", "研究"},
		`"Sales, EMEA" , 5" disks, "a ""b"""`:  {"Sales, EMEA", `5" disks`, `a "b"`},
		`group:"a,b","group:c,d"`:              {"group:a,b", "group:c,d"},
		"group:CN=eng,OU=g\neveryone":          {"group:CN=eng,OU=g", "everyone"},
		`CN=Doe\, J,CN=Users,DC=corp,ops`:      {`CN=Doe\, J,CN=Users,DC=corp`, "ops"},
		"cn=a,ou=g,cn=b,ou=g":                  {"cn=a,ou=g", "cn=b,ou=g"},
		"cn=a,cn=b,role=c,o=d":                 {"cn=a", "cn=b", "role=c", "o=d"},
		`["a,b", "R\u0026D"]`:                  {"a,b", "R&D"},
		`[EU] ops, "open`:                      {"[EU] ops", `"open`},
	} {
		if got := SplitList(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzAJoinedListIsReadBack(f *testing.F) {
	f.Add("CN=eng", "OU=g")
	f.Add(`cn=a\`, `ou="b",c`)
	f.Add(`cn=\`, `a,c=b`)
	f.Add("[]", `"`)
	f.Fuzz(func(t *testing.T, a, b string) {
		names := []string{a, b}
		for _, name := range names {
			if name == "" || name != strings.TrimSpace(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
				return
			}
		}
		for _, separator := range []string{", ", "\n"} {
			if got := SplitList(JoinList(names, separator)); !slices.Equal(got, names) {
				t.Errorf("%q came back as %q", names, got)
			}
		}
	})
}
