package ledger

import (
	"fmt"
	"strings"

	"github.com/spillway-gateway/spillway/internal/db"
)

// rowConditions is cellMatcher.match as SQL on ledger_calls, each condition after an AND. arg binds a value.
func (f *Filter) rowConditions(dialect db.Dialect, arg func(any) string) (where string) {
	valueOf := func(key string) string {
		if dialect == db.Postgres {
			return fmt.Sprintf("tags::json ->> %s::text", arg(key))
		}
		return fmt.Sprintf("(SELECT value FROM json_each(tags) WHERE key = %s)", arg(key))
	}
	for key, value := range f.Tags {
		where += " AND " + valueOf(key) + " = " + arg(value)
	}
	for _, name := range f.Without {
		if key, isOfKey := strings.CutPrefix(name, ByTag+":"); isOfKey {
			// A summary that has lost its tags may have had this one.
			where += " AND coalesce(" + valueOf(OtherTag) + ", " + valueOf(key) + ", '') = ''"
		} else if name == ByTag {
			where += " AND tags IS NULL"
		}
	}
	if f.UnknownName != "" {
		where += " AND model_asked = " + arg(f.UnknownName)
	}
	if f.Unpriced != nil {
		where += " AND (cost_micros IS NULL) = " + arg(*f.Unpriced)
	}
	return where
}
