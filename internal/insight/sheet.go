package insight

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/billing/money"
	"github.com/spillway-gateway/spillway/internal/ledger"
	"github.com/spillway-gateway/spillway/internal/render/table"
)

// sheet is a CSV whose columns are the keys of a struct's JSON, so that the two cannot drift apart.
type sheet struct {
	*table.CSV
	// These are reused from row to row. encoder writes to object.
	encoder *json.Encoder
	object  bytes.Buffer
	cells   []string
}

// newSheet writes the header: first, and then the keys of example, none of which may be omitted when empty.
func newSheet(w io.Writer, first []string, example any) *sheet {
	s, header := &sheet{CSV: table.NewCSV(w)}, slices.Clone(first)
	s.encoder = json.NewEncoder(&s.object)
	// People search a spreadsheet for R&D, and not for R\u0026D.
	s.encoder.SetEscapeHTML(false)
	// An empty struct always has JSON, and Flush returns a failure to write.
	object, _ := json.Marshal(example)
	for key := range gjson.ParseBytes(object).ForEach {
		header = append(header, key.Str)
	}
	_ = s.Write(header...)
	return s
}

// add writes a row. A cell is JSON for a list or an object, and empty for an empty one or null.
func (s *sheet) add(first []string, record any) error {
	s.object.Reset()
	if err := s.encoder.Encode(record); err != nil {
		return err
	}
	s.cells = append(s.cells[:0], first...)
	for _, value := range gjson.ParseBytes(s.object.Bytes()).ForEach {
		if value.Raw == "[]" || value.Raw == "{}" {
			value = gjson.Result{}
		}
		s.cells = append(s.cells, value.String())
	}
	return s.Write(s.cells...)
}

// reportLine is a report's row without its key.
type reportLine struct {
	ledger.Figures
	ledger.Overlap
}

// WriteReportCSV writes a report's rows. It has no row of totals, which a spreadsheet's sum would count again.
func WriteReportCSV(w io.Writer, r *ledger.Report) error {
	s := newSheet(w, r.By, reportLine{})
	for _, row := range r.Rows {
		if err := s.add(keyCells(r.By, row.Key), reportLine{row.Figures, row.Overlap}); err != nil {
			return err
		}
	}
	return s.Flush()
}

func keyCells(by []string, key ledger.RowKey) []string {
	cells := make([]string, len(by))
	for i, column := range by {
		cells[i] = key[column]
	}
	return cells
}

// charge is a line of a statement: a reservation's fee, or a tier's per-token spend.
type charge struct {
	Kind            string        `json:"kind"`
	Endpoint        string        `json:"endpoint"`
	Reservation     string        `json:"reservation"`
	Units           int           `json:"units"`
	Tier            string        `json:"tier"`
	Calls           int64         `json:"calls"`
	InputTokens     int64         `json:"input_tokens"`
	OutputTokens    int64         `json:"output_tokens"`
	UnpricedCalls   int64         `json:"unpriced_calls"`
	Amount          *money.Amount `json:"amount"`
	EstimatedAmount money.Amount  `json:"estimated_amount"`
	Currency        string        `json:"currency"`

	Unpriced map[string]int64 `json:"unpriced"`
}

// WriteStatementCSV writes a row for each fee and each tier, or for each charge if the statement is by
// something. Their amounts add up to the statement's total.
func WriteStatementCSV(w io.Writer, statement *ledger.Statement) error {
	if len(statement.By) > 0 {
		return writeChargesCSV(w, statement)
	}
	var charges []charge
	for _, f := range statement.Fees {
		charges = append(charges, charge{
			Kind: "reservation", Endpoint: f.Endpoint, Reservation: f.Reservation,
			Units: f.Units, Amount: f.Fee, Currency: f.Currency,
		})
	}
	for _, t := range statement.Tiers {
		charges = append(charges, charge{
			Kind: "tokens", Tier: t.Key[ledger.ByTier], Calls: t.Calls,
			InputTokens: t.InputTokens, OutputTokens: t.OutputTokens,
			UnpricedCalls: t.UnpricedCalls, Amount: t.Cost, EstimatedAmount: t.EstimatedCost, Currency: t.Currency,
			Unpriced: t.Unpriced,
		})
	}
	s := newSheet(w, []string{"month"}, charge{})
	for _, c := range charges {
		if err := s.add([]string{statement.Month}, c); err != nil {
			return err
		}
	}
	return s.Flush()
}

func writeChargesCSV(w io.Writer, statement *ledger.Statement) error {
	s := newSheet(w, append([]string{"month"}, statement.By...), ledger.ChargeFigures{})
	for _, c := range statement.Charges {
		if err := s.add(append([]string{statement.Month}, keyCells(statement.By, c.Key)...), c.ChargeFigures); err != nil {
			return err
		}
	}
	return s.Flush()
}
