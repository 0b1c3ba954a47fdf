package console

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/spillway-gateway/spillway/internal/planner"
)

const (
	// plansPerCaller bounds each caller's jobs, so that nobody's questions can evict another's.
	plansPerCaller = 16
	// planIdleTime is how long a plan is worked on, or kept, after the last request that asked for it.
	planIdleTime = 15 * time.Second
)

// planJobs lets a replay outlast the request that started it, so that the page can answer at once and
// show progress. The zero value is ready for use.
type planJobs struct {
	mu sync.Mutex
	// byCaller holds jobs by their question. A caller with no job has no entry.
	byCaller map[string]simplelru.LRUCache[string, *planJob]
}

// planJob has its plan or its error once done is closed.
type planJob struct {
	caller, question string

	done    chan struct{}
	plan    *planner.Plan
	err     error
	percent atomic.Int64

	cancel context.CancelFunc
	idle   *time.Timer
}

type planWork func(context.Context, planner.Progress) (*planner.Plan, error)

// ask returns the caller's job for a question, and starts work on it if there is none. A caller who
// has too many loses the one that they asked for longest ago.
func (p *planJobs) ask(caller, question string, work planWork) *planJob {
	p.mu.Lock()
	defer p.mu.Unlock()
	jobs := p.jobsOfLocked(caller)
	if job, ok := jobs.Get(question); ok && job.idle.Reset(planIdleTime) {
		return job
	}
	ctx, cancel := context.WithCancel(context.Background())
	job := &planJob{caller: caller, question: question, done: make(chan struct{}), cancel: cancel}
	job.idle = time.AfterFunc(planIdleTime, func() { p.forget(job) })
	jobs.Add(question, job)
	go func() {
		defer close(job.done)
		job.plan, job.err = work(ctx, func(done, total int64) { job.percent.Store(min(99, 100*done/max(total, 1))) })
	}()
	return job
}

func (p *planJobs) jobsOfLocked(caller string) simplelru.LRUCache[string, *planJob] {
	if p.byCaller == nil {
		p.byCaller = map[string]simplelru.LRUCache[string, *planJob]{}
	}
	if p.byCaller[caller] == nil {
		// NewLRU refuses only a size below 1.
		p.byCaller[caller], _ = simplelru.NewLRU(plansPerCaller, func(_ string, job *planJob) { job.stop() })
	}
	return p.byCaller[caller]
}

// forget stops and drops a job, so that asking again replays the latest calls.
func (p *planJobs) forget(job *planJob) {
	p.mu.Lock()
	defer p.mu.Unlock()
	job.stop()
	jobs := p.jobsOfLocked(job.caller)
	// A newer job may have taken the question over.
	if current, _ := jobs.Peek(job.question); current == job {
		jobs.Remove(job.question)
	}
	if jobs.Len() == 0 {
		delete(p.byCaller, job.caller)
	}
}

func (j *planJob) stop() {
	j.idle.Stop()
	j.cancel()
}
