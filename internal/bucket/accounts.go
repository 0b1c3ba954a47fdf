package bucket

// Account is what a process's own calls have lately charged to a bucket, less their refunds, and hold of it now.
type Account struct {
	Key           Key
	Limit         Limit
	Since         int64
	Charged, Held float64
	// Debts are the bucket's, from which another process can tell whose a large charge was.
	Debts []Debt `json:",omitempty"`
	// Listing changes whenever Charged starts again from 0, as it does after some seconds without a call.
	Listing uint64
}

// Accounts lists the buckets that calls have lately used in this process.
func (s *Set) Accounts() (accounts []Account) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.Lock()
		for _, r := range sh.recent {
			if own := r.held - r.adopted; r.wasCharged || own > 0 {
				accounts = append(accounts, Account{
					Key: r.key, Limit: r.Limit, Since: r.Since, Charged: r.charged, Held: own, Debts: r.Debts, Listing: r.listing,
				})
			}
		}
		sh.Unlock()
	}
	return accounts
}

// Adopt takes in what another process has done between two of its Accounts of a bucket. earlier may be the zero
// value. None of it becomes part of this process's own Account.
func (s *Set) Adopt(now int64, earlier, latest Account) {
	entries := []Entry{{Key: latest.Key, Limit: latest.Limit, Since: latest.Since, Charge: latest.Charged, Hold: latest.Held - earlier.Held}}
	e := &entries[0]
	if latest.Listing == earlier.Listing {
		e.Charge -= earlier.Charged
	}
	if e.Charge == 0 && e.Hold == 0 {
		return
	}
	locked := s.lock(entries)
	defer s.unlock(locked)
	s.readLocked(now, entries)
	k := s.keepLocked(now, e)
	if k == nil {
		return
	}
	e.Charge -= k.followDebts(earlier.Debts, latest.Debts, e.Charge)
	s.writeLocked(now, entries)
	k.adopted += e.Hold
}

// followDebts changes the debts as another process's have changed, as far as its charge or refund of amount
// accounts for that. It returns the part of amount that it has used.
func (s *State) followDebts(earlier, latest []Debt, amount float64) (used float64) {
	before, after := State{Debts: earlier}, State{Debts: latest}
	debtors := latest
	if amount < 0 {
		debtors = earlier
	}
	for _, debt := range debtors {
		change, own := after.DebtOf(debt.Caller)-before.DebtOf(debt.Caller), s.DebtOf(debt.Caller)
		if amount < 0 {
			change = min(0, max(change, amount-used, -own))
		} else {
			change = max(0, min(change, amount-used))
		}
		*s = s.WithDebt(debt.Caller, own+change)
		used += change
	}
	return used
}
