package ledger

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

// sampleCell has a different value in every field.
var sampleCell = cell{
	at: 300, caller: 1, outcome: -2, tags: []byte(`{"a":"b"}`), sums: sums{3, 4, 5, 6, 7, 8, 9, 10, 11, 13}, busy: 12,
	latency: packOne(nil, 1000), firstToken: packOne(nil, 20), uses: counts{"x": 2}.pack(nil),
}

func TestTheStoredLayoutOfACellIsFrozen(t *testing.T) {
	t.Parallel()
	const want = "01" + "0100000000000000" + "feffffffffffffff" + "ac02" + "0a" + "030405060708090a0b0d" + "0c" +
		"097b2261223a2262227d" + "038d0101" + "023d01" + "03017802"
	if got := hex.EncodeToString(sampleCell.pack(nil)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestACellOfSchema4IsRead(t *testing.T) {
	t.Parallel()
	const stored = "0100000000000000" + "feffffffffffffff" + "ac02" + "030405060708090a0b" + "0c" +
		"097b2261223a2262227d" + "038d0101" + "023d01"
	want := sampleCell
	want.sums[sumUnitMicros], want.uses = 0, nil
	packed, _ := hex.DecodeString(stored)
	if got, err := unpackAll(unversioned, packed); err != nil || !reflect.DeepEqual(got, []cell{want}) {
		t.Errorf("got %+v (error: %v)", got, err)
	}
}

func TestACellOfANewerReleaseIsNotMisread(t *testing.T) {
	t.Parallel()
	const versionAt, numberOfSumsAt = 0, 19
	for at, value := range map[int]byte{versionAt: cellVersion + 1, numberOfSumsAt: byte(sumCount + 1)} {
		packed := sampleCell.pack(nil)
		packed[at] = value
		if _, err := unpackAll(versioned, packed); !errors.Is(err, errNewerCell) {
			t.Errorf("with byte %d changed: %v", at, err)
		}
	}
}

func unpackAll(l layout, packed []byte) (cells []cell, err error) {
	err = l.unpack(packed, func(c *cell) error {
		cells = append(cells, *c)
		return nil
	})
	return cells, err
}

// Any bytes are either called damaged, or are cells that pack and unpack to themselves.
func FuzzCells(f *testing.F) {
	one := sampleCell.pack(nil)
	f.Add(one)
	f.Add(slices.Concat(one, one))
	f.Add(one[:len(one)-1])
	f.Fuzz(func(t *testing.T, packed []byte) {
		cells, err := unpackAll(versioned, packed)
		if err != nil && !errors.Is(err, errDamaged) {
			t.Fatal(err)
		}
		var repacked []byte
		for _, c := range cells {
			repacked = c.pack(repacked)
		}
		again, err := unpackAll(versioned, repacked)
		if err != nil || !reflect.DeepEqual(again, cells) {
			t.Errorf("%+v came back as %+v (error: %v)", cells, again, err)
		}
	})
}

func TestSkippingACellLeavesTheNextOneWhole(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	number := func() uint64 { return random.Uint64() >> random.IntN(80) }
	text := func() []byte { return bytes.Repeat([]byte{0x80}, random.IntN(4)/3*random.IntN(200)) }
	var packed []byte
	for range 5000 {
		c := cell{caller: random.Int64N(3), busy: number(), tags: text(), latency: text(), firstToken: text(), uses: text()}
		for i := range random.IntN(sumCount + 1) {
			c.sums[i] = int64(number())
		}
		packed = c.pack(packed)
	}
	all, err := unpackAll(versioned, packed)
	if err != nil {
		t.Fatal(err)
	}
	for wanted := range int64(3) {
		var got []cell
		err := versioned.unpackExcept(func(id int64) bool { return id != wanted }, packed, 0, func(c *cell) error {
			got = append(got, *c)
			return nil
		})
		want := slices.DeleteFunc(slices.Clone(all), func(c cell) bool { return c.caller != wanted })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("caller %d has %d cells, and %d came or some differ (error: %v)", wanted, len(want), len(got), err)
		}
	}
	err = versioned.unpackExcept(func(int64) bool { return true }, packed[:len(packed)-1], 0, nil)
	if !errors.Is(err, errDamaged) {
		t.Errorf("a cell that is cut short gave %v", err)
	}
}

// Any bytes give a histogram of bounded size, whose percentiles are in order and survive packing.
func FuzzHistogram(f *testing.F) {
	f.Add(packOne(nil, 1000), packOne(nil, 20))
	f.Add([]byte{5, 1, 200, 4, 3}, []byte{0x80})
	huge := []byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01}
	f.Add(huge, huge)
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01}, []byte{9, 3})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var h, again histogram
		h.add(first)
		h.add(second)
		if len(h.counts) > lastBucket+1 {
			t.Fatalf("%d buckets", len(h.counts))
		}
		p := h.percentiles()
		if p != nil && !slices.IsSorted([]float64{p.P50, p.P90, p.P95, p.P99}) {
			t.Errorf("the percentiles are %+v", p)
		}
		again.add(h.pack(nil))
		if !bytes.Equal(again.pack(nil), h.pack(nil)) {
			t.Errorf("%+v came back as %+v", h, again)
		}
	})
}

// Tags are written by encoding/json and read by gjson, which must agree.
func FuzzTags(f *testing.F) {
	f.Add("project", "search")
	f.Add(`"<\`, "\u2028\x00\xff😀")
	f.Fuzz(func(t *testing.T, key, value string) {
		tags := cleanTags(map[string]string{key: value, "other": key})
		stored, err := json.Marshal(tags)
		if got := parseTags(stored); err != nil || !reflect.DeepEqual(got, tags) {
			t.Errorf("%q came back as %q (error: %v)", tags, got, err)
		}
	})
}

// A cursor comes from a client. One that is accepted names a position that a database can be asked for.
func FuzzCursor(f *testing.F) {
	f.Add(position{1_798_000_000_000_000, "an id"}.cursor())
	f.Add(position{-1, "\x00"}.cursor())
	f.Add("not base64!")
	f.Fuzz(func(t *testing.T, cursor string) {
		p, err := parseCursor(cursor)
		if err != nil || cursor == "" {
			if p != nil {
				t.Errorf("got %+v with the error %v", p, err)
			}
			return
		}
		again, err := parseCursor(p.cursor())
		if err != nil || *again != *p || dirty(p.id) {
			t.Errorf("%+v came back as %+v (error: %v)", p, again, err)
		}
	})
}

// Whatever a spool file holds, it is either replayed or set aside, so it never holds up the files after it.
func FuzzSpoolFile(f *testing.F) {
	f.Add([]byte(`[{"request_id":"a","time":"2027-01-02T03:04:05Z","cost":"0.5","tags":{"a":"b"},"gain":true}]`))
	f.Add([]byte(`[{"request_id": "cut sh`))
	f.Add([]byte(`[null,{"cost":1e18,"price":{"input":"-1"},"latency_ms":1e300}]`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(filepath.Join(dir, "1-2-3.json"), text, 0o600); err != nil {
			t.Fatal(err)
		}
		s := spool{dir: dir}
		handled := 0
		err := s.drain(func(b *batch) error {
			handled++
			_, err := new(store).encode(b)
			return err
		}, func(string, int64, error) { handled++ })
		_, onDisk := s.size()
		if err != nil || handled != 1 || onDisk != 0 || len(s.list()) != 0 {
			t.Errorf("the file was handled %d times, and %d calls are left (error: %v)", handled, onDisk, err)
		}
	})
}
