// Package stored remembers where each piece of a provider's stored state was made, and for whom. It knows
// nothing of Envoy or of how calls are decided, and keeps no id, signature or name but as a hash.
//
// All callers share a lane's credential, so the provider cannot tell whose a response or a session is, and no
// other account can load it. Check turns the ids in a request into Claims, which say where the call may go and
// what it must leave out there. Keep records what the answer makes, before the client sees it.
//
// # Where a record is
//
// The database has every record until it expires. Nothing is pushed out of it by number, so no caller's
// ids can displace another's. Memory has the recently used ones, and those on their way to the database:
//
//   - A new record is appended to the journal, a file in the data folder. That takes no sync, and
//     survives the process.
//   - It joins the open batch. The writer seals that batch, stores it, and tries again until that works.
//   - Where other processes read the database, the call then waits for the writer, so that the client's next
//     call finds the record on any of them. Once one has waited in vain, none waits until a write works.
//   - A batch that grows too large during an outage is dropped from memory, and its journal is set aside.
//     That is stored later, as are the journals of processes that were killed.
//
// # Invariants
//
//   - An id counts as never seen only if the database has answered, no journal is set aside, and other
//     processes have had time to catch up with the last outage. Otherwise a call that needs the id is
//     refused, and one that can do without it leaves it out.
//   - A record leaves its batch only once it is in the database, or its journal has been set aside.
//   - An id may have several owners, since some servers repeat theirs. Each has a record of their own.
package stored
