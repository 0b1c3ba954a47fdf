package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/pricelist"
)

// record is one named thing. Neither it nor its value ever changes.
type record struct {
	name string
	// revision is that of the change that wrote it; 0 in the file.
	revision int64
	// body is value as JSON. It is empty in the file, and in a row that deletes.
	body  string
	value any
}

// records is sorted by name.
type records []record

func byName(a, b record) int { return strings.Compare(a.name, b.name) }

func (rs records) search(name string) (int, bool) {
	return slices.BinarySearchFunc(rs, record{name: name}, byName)
}

// find returns the zero record if there is none.
func (rs records) find(name string) record {
	if i, ok := rs.search(name); ok {
		return rs[i]
	}
	return record{}
}

// after returns those whose names sort after name.
func (rs records) after(name string) records {
	i, found := rs.search(name)
	if found {
		i++
	}
	return rs[i:]
}

// with returns a copy in which each of rows, whose names differ, is added, replaced or deleted.
func (rs records) with(rows records) records {
	merged := make(records, 0, len(rs)+len(rows))
	for _, row := range slices.SortedFunc(slices.Values(rows), byName) {
		i, found := rs.search(row.name)
		merged = append(merged, rs[:i]...)
		rs = rs[i:]
		if found {
			rs = rs[1:]
		}
		if row.body != "" {
			merged = append(merged, row)
		}
	}
	return append(merged, rs...)
}

// view is the file, and the database at one revision. It never changes.
type view struct {
	source *config.Source
	// priceList is the one that was read with source, or nil.
	priceList    *pricelist.List
	file, stored map[Kind]records
	// storedKeys has the records of the kind keys, which stored lacks. It may be nil.
	storedKeys *keyIndex
	revision   int64
	// overlay lets a stored resource stand in for the file's, in a preview.
	overlay bool
	// roster is shared by the views that have the same file and the same stored callerKinds. It may be nil.
	roster *catalog.Roster
}

// callerKinds are those that a catalog.Roster remembers.
var callerKinds = []Kind{Users, ServicePrincipals, Groups}

func (v view) withRows(revision int64, rows map[Kind]records) *view {
	stored := map[Kind]records{}
	maps.Copy(stored, v.stored)
	for kind, changed := range rows {
		if slices.Contains(callerKinds, kind) {
			v.roster = &catalog.Roster{}
		}
		if kind == keys {
			v.storedKeys = v.keys().with(changed)
		} else {
			stored[kind] = stored[kind].with(changed)
		}
	}
	v.stored, v.revision = stored, revision
	return &v
}

var noKeys = &keyIndex{}

func (v view) keys() *keyIndex { return cmp.Or(v.storedKeys, noKeys) }

func (v view) withFile(source *config.Source, priceList *pricelist.List) *view {
	v.source, v.priceList, v.file = source, priceList, map[Kind]records{}
	v.roster = &catalog.Roster{}
	for _, kind := range Kinds {
		for _, value := range shapes[kind].get(source.File) {
			v.file[kind] = append(v.file[kind], record{name: *nameOf(value), value: value})
		}
		slices.SortFunc(v.file[kind], byName)
	}
	return &v
}

// find returns a resource, whoever owns it. Its value is nil if there is none.
func (v view) find(kind Kind, name string) record {
	if r := v.stored[kind].find(name); r.value != nil {
		return r
	}
	return v.file[kind].find(name)
}

// Owner is where a resource is kept, and so the only place where it can be changed.
type Owner string

// The owners.
const (
	OwnedByFile Owner = "file"
	OwnedByAPI  Owner = "api"
)

func (r record) owner() Owner {
	if r.body == "" {
		return OwnedByFile
	}
	return OwnedByAPI
}
