package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spillway-gateway/spillway/internal/db"
)

// A dimension is some fields that many calls have in common. Each combination of their values is
// stored once, under its hash, and is read back as a Call with only those fields set.
type dimension struct {
	table   string
	columns []string
	// fields appends a pointer to the field for each column after the id.
	fields func(dst []any, c *Call) []any
}

// Indexes of dimensions.
const (
	callers = iota
	outcomes
	details
)

var dimensions = [...]dimension{
	callers: {
		"ledger_callers", strings.Fields("id principal principal_kind workspace group_names key_id fixed_tags"),
		func(dst []any, c *Call) []any {
			return append(dst, &c.Principal, &c.PrincipalKind, &c.Workspace, &c.Groups, &c.KeyID, &c.FixedTags)
		},
	},
	outcomes: {
		"ledger_outcomes",
		strings.Fields(`id service endpoint tier tier_asked spilled status ending reason rule shadow_rule estimated
			currency model unpriced lanes`),
		func(dst []any, c *Call) []any {
			return append(dst, &c.Service, &c.Endpoint, &c.Tier, &c.TierAsked, &c.Spilled, &c.Status, (*string)(&c.Ending),
				&c.Reason, &c.Rule, &c.ShadowRule, &c.Estimated, &c.Currency, &c.Model, &c.Unpriced, &c.Lanes)
		},
	},
	// The model is here too, since an outcome of schema 4 may lack it. See coverWithDetails.
	details: {
		"ledger_details", strings.Fields("id api stream model attempts price"),
		func(dst []any, c *Call) []any { return append(dst, &c.API, &c.Stream, &c.Model, &c.Attempts, &c.Price) },
	},
}

// hasher makes the ids of dimensions without allocating.
type hasher struct {
	fields []any
	bytes  []byte
}

func (h *hasher) id(d *dimension, c *Call) int64 {
	h.fields, h.bytes = d.fields(h.fields[:0], c), h.bytes[:0]
	for _, field := range h.fields {
		switch field := field.(type) {
		case *string:
			h.bytes = appendText(h.bytes, *field)
		case *int:
			h.number(int64(*field))
		case *bool:
			h.number(count(*field))
		case *map[string]string:
			h.number(int64(hashTags(*field)))
		case *[]string:
			h.number(int64(len(*field)))
			for _, text := range *field {
				h.bytes = appendText(h.bytes, text)
			}
		case *[]Attempt:
			h.number(int64(len(*field)))
			for _, a := range *field {
				h.bytes = appendText(appendText(h.bytes, a.Endpoint), a.Tier)
				h.number(int64(a.Status))
			}
		case *[]Offer:
			h.number(int64(len(*field)))
			for _, o := range *field {
				h.bytes = appendText(appendText(appendText(h.bytes, o.Endpoint), o.Tier), string(o.Result))
			}
		case **Price:
			h.price(*field)
		}
	}
	return int64(xxhash.Sum64(h.bytes))
}

func (h *hasher) price(p *Price) {
	if p == nil {
		return
	}
	for i, rate := range p.rates() {
		if rate != nil {
			h.number(int64(i))
			h.number(rate.CoefficientInt64())
			h.number(int64(rate.Exponent()))
		}
	}
}

func (h *hasher) number(n int64) { h.bytes = binary.AppendVarint(h.bytes, n) }

func count(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// bind returns c's fields in a form that SQL can both write and scan.
func (d *dimension) bind(id *int64, c *Call) []any {
	fields := d.fields([]any{id}, c)
	for i, field := range fields {
		switch field.(type) {
		case *[]string, *map[string]string, *[]Attempt, *[]Offer, **Price:
			fields[i] = jsonColumn{field}
		}
	}
	return fields
}

// A copier copies dimensions between calls without allocating.
type copier struct{ from, to []any }

// copy sets a dimension's fields of dst from src.
func (c *copier) copy(d *dimension, dst, src *Call) {
	c.from, c.to = d.fields(c.from[:0], src), d.fields(c.to[:0], dst)
	for i, field := range c.to {
		// Most fields are text, and reflection is slow.
		if text, isText := field.(*string); isText {
			*text = *c.from[i].(*string)
		} else {
			reflect.ValueOf(field).Elem().Set(reflect.ValueOf(c.from[i]).Elem())
		}
	}
}

type jsonColumn struct{ field any }

func (j jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(j.field)
	return string(text), err
}

func (j jsonColumn) Scan(src any) error {
	text, _ := src.(string)
	return json.Unmarshal([]byte(text), j.field)
}

// A dictionary remembers a dimension's rows, which never change.
type dictionary struct {
	rows   sync.Map // id to *Call
	filled sync.Once
}

func (d *dictionary) find(ctx context.Context, tx *sql.Tx, dim *dimension, id int64) (*Call, error) {
	if c, ok := d.rows.Load(id); ok {
		return c.(*Call), nil
	}
	query := "SELECT " + strings.Join(dim.columns, ", ") + " FROM " + dim.table
	where, args := " WHERE id = $1", []any{id}
	// The first query would otherwise make a round trip for each of thousands of rows.
	d.filled.Do(func() { where, args = "", nil })
	err := db.EachRow(ctx, tx, func(rows *sql.Rows) error {
		var id int64
		c := new(Call)
		if err := rows.Scan(dim.bind(&id, c)...); err != nil {
			return err
		}
		d.rows.Store(id, c)
		return nil
	}, query+where, args...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", dim.table, err)
	}
	if c, ok := d.rows.Load(id); ok {
		return c.(*Call), nil
	}
	return nil, fmt.Errorf("the ledger is damaged: %s has no row %d", dim.table, id)
}
