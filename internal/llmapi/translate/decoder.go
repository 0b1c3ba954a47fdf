package translate

import (
	"iter"
	"strconv"
)

// decoder reads a document by the names of its members, in any order, and copies nothing.
//
// It is what keeps a request from losing anything in silence. A codec takes the members that it carries
// and drops those that are hints. Any member that is left when the codec is done with an object is an obstacle,
// so a field that an API gains tomorrow is refused until a codec knows it. Null and [] count as absent.
type decoder struct {
	// members are those of the objects that are open, the outermost first.
	members []member
	// foldsNames lets a name in camel case match its snake case too.
	foldsNames bool
	// isStrict is set for a request. In an answer, what no codec asks for is ignored.
	isStrict bool
	// obstacle is the first thing that no other API can carry.
	obstacle *Obstacle
}

type member struct {
	key   text
	value value
	// owner is the place of the object that has it.
	owner place
	taken bool
}

// place is where an object stands: at a member, or at an index of the array that is that member.
type place struct{ member, index int }

const nowhere = -1

// object is an open object. One that is absent has no members. It is valid until the loop over objects
// that it was opened in moves on.
type object struct {
	d        *decoder
	from, to int
	place    place
	exists   bool
}

// maxMembers is far more than any object of these APIs has, and bounds the decoder's memory.
const maxMembers = 128

// root begins a document.
func (d *decoder) root(v value) object {
	d.members = d.members[:0]
	return d.open(v, place{nowhere, nowhere})
}

func (d *decoder) open(v value, at place) object {
	o, _ := d.openFirst(v, at)
	return o
}

// openFirst opens the value that json begins with, and returns its length. That spares a list one scan.
func (d *decoder) openFirst(json []byte, at place) (o object, length int) {
	o = object{d: d, from: len(d.members), to: len(d.members), place: at, exists: value(json).isObject()}
	if json == nil {
		return o, 0
	}
	if !o.exists {
		o.refuse("", "is not an object")
		return o, valueEnd(json, 0)
	}
	i := skipSpace(json, 1)
	for json[i] != '}' {
		m := member{owner: at}
		m.key, m.value, i = memberAt(json, i)
		if m.value[0] == 'n' || (m.value.isArray() && m.value.isEmpty()) {
			continue
		}
		if o.to-o.from == maxMembers {
			o.refuse("", "has too many fields")
			continue
		}
		d.members = append(d.members, m)
		o.to++
	}
	return o, i + 1
}

// close refuses what is left of o and of the objects that were opened since, and forgets them.
func (o object) close() {
	d := o.d
	for i := o.from; d.isStrict && d.obstacle == nil && i < len(d.members); i++ {
		if m := &d.members[i]; !m.taken {
			d.obstacle = &Obstacle{Field: d.path(m.owner, string(m.key)), Why: noCounterpart}
		}
	}
	d.members = d.members[:o.from]
}

// path spells the place of a member, or of its object if key is empty, as in messages[2].content.
func (d *decoder) path(at place, key string) string {
	const longestKey = 64
	key = key[:min(len(key), longestKey)]
	if at.member == nowhere {
		return key
	}
	m := &d.members[at.member]
	path := d.path(m.owner, string(m.key))
	if at.index != nowhere {
		path += "[" + strconv.Itoa(at.index) + "]"
	}
	if key == "" {
		return path
	}
	return path + "." + key
}

func (o object) find(key string) int {
	for i := o.from; i < o.to; i++ {
		written := o.d.members[i].key
		if string(written) == key || (o.d.foldsNames && isSnakeCaseOf(written, key)) {
			return i
		}
	}
	return nowhere
}

func isSnakeCaseOf(snake text, camel string) bool {
	at := 0
	for _, c := range []byte(camel) {
		if 'A' <= c && c <= 'Z' {
			if at == len(snake) || snake[at] != '_' {
				return false
			}
			at++
			c += 'a' - 'A'
		}
		if at == len(snake) || snake[at] != c {
			return false
		}
		at++
	}
	return at == len(snake)
}

// peek returns a member without taking it.
func (o object) peek(key string) value {
	if i := o.find(key); i != nowhere {
		return o.d.members[i].value
	}
	return nil
}

func (o object) has(key string) bool { return o.find(key) != nowhere }

// take returns a member of any type.
func (o object) take(key string) value {
	v, _ := o.takeAt(key)
	return v
}

func (o object) takeAt(key string) (v value, index int) {
	i := o.find(key)
	if i == nowhere {
		return nil, nowhere
	}
	o.d.members[i].taken = true
	return o.d.members[i].value, i
}

// drop takes hints, which the lane does not get. docs/guides/translation.md lists each of them.
func (o object) drop(keys ...string) {
	for _, key := range keys {
		o.take(key)
	}
}

// skip takes members that only repeat what the request says elsewhere, or that Spillway writes itself.
func (o object) skip(keys ...string) { o.drop(keys...) }

// untaken returns the name of a member that has not been taken, or nil.
func (o object) untaken() text {
	for _, m := range o.d.members[o.from:o.to] {
		if !m.taken {
			return m.key
		}
	}
	return nil
}

func (o object) takeIf(key string, hasType func(value) bool, why string) value {
	v := o.take(key)
	if v != nil && !hasType(v) {
		o.refuse(key, why)
		return nil
	}
	return v
}

func (o object) text(key string) text    { return o.takeIf(key, value.isString, "is not a string").text() }
func (o object) number(key string) value { return o.takeIf(key, value.isNumber, "is not a number") }

// whole takes an object that is not looked into, such as a schema.
func (o object) whole(key string) value { return o.takeIf(key, value.isObject, "is not an object") }

// boolean takes true or false.
func (o object) boolean(key string) value {
	return o.takeIf(key, func(v value) bool { return v.isTrue() || v.isFalse() }, "is not true or false")
}

// texts takes a string, or a list of them.
func (o object) texts(key string) value {
	areStrings := func(v value) bool {
		for element := range v.elements() {
			if !element.isString() {
				return false
			}
		}
		return true
	}
	return o.takeIf(key, areStrings, "is not a list of strings")
}

// object takes and opens a member.
func (o object) object(key string) object {
	v, i := o.takeAt(key)
	return o.d.open(v, place{i, nowhere})
}

// objects takes a member, and opens each object in it in turn. One object counts as a list of one.
func (o object) objects(key string) iter.Seq[object] {
	return func(yield func(object) bool) { o.eachObject(key, yield) }
}

func (o object) eachObject(key string, yield func(object) bool) {
	list, member := o.takeAt(key)
	at, i, end := place{member, nowhere}, 0, len(list)
	if list.isArray() {
		at.index, i, end = 0, skipSpace(list, 1), len(list)-1
	}
	for ; i < end && o.d.obstacle == nil; at.index++ {
		element, length := o.d.openFirst(list[i:], at)
		goesOn := yield(element)
		element.close()
		if !goesOn {
			return
		}
		i = skipComma(list, i+length)
	}
}

const noCounterpart = "has no counterpart there"

// refuse makes a member an obstacle, or o itself if key is empty. why follows the field's name in a sentence.
func (o object) refuse(key, why string) {
	if o.d.isStrict && o.d.obstacle == nil {
		o.d.obstacle = &Obstacle{Field: o.d.path(o.place, key), Why: why}
	}
}

// refuseValue refuses a member for the word or the number that it is, or for being absent.
func (o object) refuseValue(key string) {
	const longestShown = 64
	v := o.peek(key)
	switch {
	case v == nil:
		o.refuse(key, "is missing")
	case len(v) > longestShown || v.isObject() || v.isArray():
		o.refuse(key, noCounterpart)
	default:
		o.refuse(key, "is "+string(v)+", which "+noCounterpart)
	}
}

// allow takes a member that may only have the value which changes nothing, written as JSON.
func (o object) allow(key, usual string) {
	if v := o.take(key); v != nil && string(v) != usual {
		o.refuseValue(key)
	}
}

// refuseStored refuses any of these members, which name something that a provider keeps.
func (o object) refuseStored(keys ...string) {
	for _, key := range keys {
		if o.has(key) {
			o.refuse(key, namesStoredState)
		}
	}
}

const namesStoredState = "names state that only its own provider holds"
