package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/spillway-gateway/spillway/internal/db"
)

// The sizes of a page of Calls.
const (
	DefaultPage = 100
	MaxPage     = 1000

	scanPage = 8192
)

// ErrNotFound means that no call that the filter matches has the request id.
var ErrNotFound = errors.New("the ledger has no such call")

// Page is some calls, newest first. Like all calls that the ledger returns, they share their
// Groups, FixedTags, Attempts, Price and Unpriced with others: do not change those.
type Page struct {
	Calls []Call `json:"calls"`
	// Next is the cursor of the next page, and empty on the last.
	Next string `json:"next_cursor,omitempty"`
}

// Calls returns up to limit calls (DefaultPage for 0), starting at cursor (the newest for "").
func (l *Reader) Calls(ctx context.Context, f Filter, cursor string, limit int) (Page, error) {
	limit = cmp.Or(limit, DefaultPage)
	if limit < 0 || limit > MaxPage {
		return Page{}, badQueryf("a page has from 1 to %d calls, not %d", MaxPage, limit)
	}
	after, err := parseCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	l.catchUp(ctx)
	calls, err := l.page(ctx, f, &pager{newestFirst: true, after: after, limit: limit + 1})
	if len(calls) <= limit {
		return Page{Calls: calls}, err
	}
	last := &calls[limit-1]
	return Page{Calls: calls[:limit], Next: position{last.Time.UnixMicro(), last.RequestID}.cursor()}, nil
}

// cursor is the text by which a later page finds p again.
func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", p.at, p.id))
}

func parseCursor(cursor string) (*position, error) {
	if cursor == "" {
		return nil, nil
	}
	text, textErr := base64.RawURLEncoding.DecodeString(cursor)
	micros, id, _ := strings.Cut(string(text), " ")
	at, err := strconv.ParseInt(micros, 10, 64)
	if textErr != nil || err != nil || dirty(id) {
		return nil, badQuery("the cursor is not one that a page of calls gave")
	}
	return &position{at, id}, nil
}

func (l *Reader) page(ctx context.Context, f Filter, p *pager) (calls []Call, err error) {
	err = l.read(ctx, f, func(s *snapshot) error {
		p.snapshot = s
		if err := p.fill(); err != nil {
			return err
		}
		calls, err = p.calls()
		return err
	})
	return calls, err
}

// Scan gives fn each call, oldest first, until it fails. It holds no connection while fn runs.
// The Call is reused, so fn must copy one that it wants to keep.
func (l *Reader) Scan(ctx context.Context, f Filter, fn func(*Call) error) error {
	l.catchUp(ctx)
	// Otherwise a slow reader of a busy ledger would never finish.
	if f.To.IsZero() {
		newest, err := l.page(ctx, Filter{From: f.From}, &pager{newestFirst: true, limit: 1})
		if len(newest) == 0 {
			return cmp.Or(err, f.check())
		}
		f.To = newest[0].Time.Add(time.Microsecond)
	}
	p := &pager{limit: scanPage}
	for {
		calls, err := l.page(ctx, f, p)
		if len(calls) == 0 {
			return err
		}
		last := &calls[len(calls)-1]
		p.after, p.rows = &position{last.Time.UnixMicro(), last.RequestID}, p.rows[:0]
		for i := range calls {
			if err := fn(&calls[i]); err != nil {
				return err
			}
		}
		if len(calls) < scanPage {
			return nil
		}
	}
}

// Extent returns the times of the oldest and the newest call that have a row, or zeros if there is none.
func (l *Reader) Extent(ctx context.Context) (first, last time.Time, err error) {
	var oldest, newest sql.NullInt64
	// SQLite uses the index only for a min or a max that stands alone.
	err = l.db.QueryRowContext(ctx,
		`SELECT (SELECT min(time_us) FROM ledger_calls), (SELECT max(time_us) FROM ledger_calls)`).Scan(&oldest, &newest)
	if err != nil || !oldest.Valid {
		return first, last, db.InStep("find the first and the last call", err)
	}
	return toTime(oldest.Int64), toTime(newest.Int64), nil
}

// Call returns the call with a request id if f matches it, or else ErrNotFound.
func (l *Reader) Call(ctx context.Context, f Filter, requestID string) (*Call, error) {
	id, err := uuid.Parse(strings.TrimSpace(requestID))
	if err != nil || id.Version() != 7 {
		return nil, ErrNotFound
	}
	made := time.Unix(id.Time().UnixTime()).UnixMicro()
	var calls []Call
	err = l.query(ctx, f, func(s *snapshot) (err error) {
		p := pager{snapshot: s, limit: 1}
		// The id and the call's time are two readings of the clock, which a pause may have parted.
		for _, slack := range []int64{10_000, minute} {
			if err := p.read(span{made - slack, made + slack}.within(f.span()), " AND request_id = $1", id.String()); err != nil {
				return err
			}
			if p.full() {
				break
			}
		}
		calls, err = p.calls()
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(calls) == 0 || !f.matchesCall(&calls[0]) {
		return nil, ErrNotFound
	}
	return &calls[0], nil
}
