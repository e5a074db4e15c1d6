// Package session is DRMAA 1.0 in plain Go, on Lull's API: templates, submitting, control and waits.
// It runs in other people's programs, so it prints nothing and changes nothing of the process.
package session

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"sync"

	"lull/api"
	"lull/batch"
	"lull/model"
)

// defaultContact stands for the cluster that the lull command would call.
const defaultContact = "lull"

// agent is what a session uses of api.Client.
type agent interface {
	Submit(context.Context, api.Submission) (api.Receipt, error)
	SubmitBulk(context.Context, api.Bulk) (api.Receipt, error)
	Job(context.Context, model.JobID) (api.Job, error)
	Jobs(ctx context.Context, all bool) ([]api.Job, error)
	Events(context.Context, api.EventQuery) iter.Seq2[api.Event, error]
	Park(context.Context, model.JobID) (api.Job, error)
	Resume(context.Context, model.JobID) (api.Job, error)
	Hold(context.Context, model.JobID) (api.Job, error)
	Release(context.Context, model.JobID) (api.Job, error)
	Cancel(context.Context, model.JobID) (api.Job, error)
}

// A Session is the jobs that a program has submitted or waited for. Any goroutine may use it.
type Session struct {
	agent   agent
	contact string
	ledger  *ledger
	// submitter describes the caller, who has that environment.
	submitter func(env map[string]string) (batch.Submitter, error)
	// open ends with the session, and with it every call under way.
	open      context.Context
	close     context.CancelFunc
	following sync.Once
}

func newSession(a agent, contact string) *Session {
	s := &Session{agent: a, contact: contact, ledger: newLedger(), submitter: thisProcess}
	s.open, s.close = context.WithCancel(context.Background())
	return s
}

// explain gives the true cause of a failure that came of closing the session.
func (s *Session) explain(err error) error {
	if err != nil && s.open.Err() != nil {
		return NoActiveSession.Errorf("the session was closed during the call")
	}
	return err
}

// A Process has up to one session.
type Process struct {
	mu      sync.Mutex
	session *Session
}

// Open begins a session with the default cluster, or with the agent whose socket contact names.
func (p *Process) Open(contact string, env map[string]string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil {
		return AlreadyActiveSession.Errorf("this process has a session already; use that, or end it with drmaa_exit")
	}
	var client *api.Client
	switch contact = cmp.Or(contact, defaultContact); {
	case contact == defaultContact:
		client = api.FromVariables(func(name string) string { return env[name] })
	case filepath.IsAbs(contact):
		client = api.NewClient(contact)
	default:
		return InvalidContact.Errorf("%.40q is no contact; give none, %q, or the path of an agent's socket", contact, defaultContact)
	}
	status, err := client.Status(context.Background())
	if err != nil {
		return err
	}
	if !status.Member {
		return InitFailed.Errorf(`%s is not a member of a cluster; an admin makes it one with "lull join"`, status.Host)
	}
	s := newSession(client, contact)
	if p.session = s; client.Remote() {
		s.submitter = func(map[string]string) (batch.Submitter, error) { return loginAt(s.open, client) }
	}
	return nil
}

// Close ends the session, and leaves its jobs as they are.
func (p *Process) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session == nil {
		return noSession()
	}
	p.session.close()
	p.session = nil
	return nil
}

// Session gives the open one.
func (p *Process) Session() (*Session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session == nil {
		return nil, noSession()
	}
	return p.session, nil
}

// Contact gives what Open was or can be given.
func (p *Process) Contact() string {
	if s, err := p.Session(); err == nil {
		return s.contact
	}
	return defaultContact
}

func noSession() error {
	return NoActiveSession.Errorf("there is no session; begin one with drmaa_init")
}
