// Package ledger keeps one row per admitted call, counts every other, and reports on them. It knows
// nothing of Envoy or of how calls are decided, and never sees a prompt or a key.
//
// # From a call to the database
//
// Record only adds to a queue in memory. Four workers do the rest:
//
//   - The writer stores the queue in batches. One transaction adds a batch's rows to ledger_calls, its
//     cells to the journal, and a receipt. If the database fails or is slow, the batch goes to the spool:
//     files in the data folder, or memory if that is full too.
//   - The replayer moves the spool to the database. The receipts make a batch that is sent twice count once.
//   - The folder moves the journal, every replica's, into the roll-ups.
//   - The pruner deletes the rows that are past the retention, and the tags that only refusals had.
//
// The writer also keeps a file of provisional rows for the calls that are running; see runningCalls. The replayer
// spools those that a killed process has left.
//
// Calls that were not admitted cost their caller nothing, so their rows are rate-limited. The excess is
// counted in summaries, which are rows that stand for many calls; see summarizer.
//
// # Roll-ups
//
// What many calls share is stored once under its hash, as three dimensions: caller, outcome and details.
// A cell is the summed figures of calls with one caller, outcome and set of tags; cell.pack has its format,
// and layout says how those of the earlier format stay beside them.
// The journal has a cell for each row that is not folded yet. A roll-up is the cells of one period at one
// grain (a UTC day, an hour, or for two days a minute) in one family. The three families all hold every
// call, and keep apart outcomes only, callers too, or tags too. A query takes the smallest family that
// can answer it, covers its span with the coarsest periods that fit, adds the journal, and reads single
// rows only at the edges. Cells also mark the hours or minutes that had calls, which is the rows' only
// index but time.
//
// # Lanes
//
// A call's outcome lists each lane that it was offered to, with the result, so the roll-ups count a lane's
// failed attempts and its spill at no further cost. LaneCount.Includes is the one definition of those
// counts, for Health, for a Filter and for metrics. Earlier calls have no such list: see Call.Offers,
// coverWithDetails and retriedDays.
//
// # Statements
//
// A statement that is by something divides its total among payers. Per-token spend comes from the cells.
// A reservation's fee follows the unit seconds that each call recorded, among the reservations that were
// active at its time; see reservedUse. All rounding goes through roundToSum, so the parts add up exactly.
//
// # Who may call what
//
// A gateway opens one Ledger, and any number of gateways may share a database. Any goroutine may call any
// method. A program that only asks questions uses a Reader, which starts no worker and writes nothing.
// Neither checks permissions: a query on somebody's behalf takes its Filter from state.UsageFilter.
//
// # Invariants
//
//   - Record never waits for a disk. A call that cannot be kept is counted in Stats.Dropped.
//   - A stored call is in the journal or in the roll-ups, never both, and a query reads one snapshot of them.
//   - A total and a list of calls that have the same Filter are of the same calls, as long as those have rows.
//     Filter.Row and Filter.Refusal give the filter of a part of a total.
//   - Pruning changes no sum. It only makes old periods answerable in whole minutes or hours.
//   - One caller cannot add rows of refusals, or sets of tags in roll-ups, without bound.
package ledger
