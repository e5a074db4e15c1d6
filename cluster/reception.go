package cluster

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"lull/catalog"
)

const (
	joinPath   = "/v1/cluster/join"
	leavePath  = "/v1/cluster/leave"
	consulPath = "/v1/cluster/consul"

	maxMessageBytes = 16 << 10
	// requestTimeout is how long a stranger has to send a request's body.
	requestTimeout = 10 * time.Second
)

// An application asks to join.
type application struct {
	Pass pass   `json:"pass"`
	CSR  []byte `json:"csr"`
}

// A grant is all that a new member needs.
type grant struct {
	ServerName  string `json:"server_name"`
	CA          []byte `json:"ca"`
	Certificate []byte `json:"certificate"`
	ConsulToken string `json:"consul_token"`
	GossipKey   string `json:"gossip_key"`
	// ConsulHash is the SHA-256 of the program at consulPath.
	ConsulHash string `json:"consul_hash"`
}

// Handler serves model.AgentPort. It passes requests on to members only if they come with a
// member's certificate. On the cluster's server it also answers those who join and leave.
func (m *Member) Handler(cat *catalog.Catalog, members http.Handler) http.Handler {
	if !m.isServer() {
		return membersOnly(members)
	}
	desk := &reception{server: m, admin: cat.Admin(m.stored.Authority.ManagementToken), roster: m.machine.roster()}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case "POST " + joinPath:
			desk.join(w, r)
		case "POST " + leavePath:
			membersOnly(http.HandlerFunc(desk.leave)).ServeHTTP(w, r)
		case "GET " + consulPath:
			membersOnly(http.HandlerFunc(desk.sendConsul)).ServeHTTP(w, r)
		default:
			membersOnly(members).ServeHTTP(w, r)
		}
	})
}

func membersOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller(r) == nil {
			w.Header().Set("Connection", "close")
			http.Error(w, "only members of the cluster may ask this", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// A reception is the server's side of joining and leaving.
type reception struct {
	server *Member
	admin  *catalog.Admin
	roster roster
	// names is held while a name is taken or given up.
	names sync.Mutex
}

// A refusal is a failure that is the caller's to mend.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func (d *reception) join(w http.ResponseWriter, r *http.Request) {
	var applied application
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(requestTimeout))
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessageBytes)).Decode(&applied); err != nil {
		d.fail(w, r, &refusal{http.StatusBadRequest, "the request to join is malformed; install the same release of Lull on both machines"})
		return
	}
	_ = control.SetReadDeadline(time.Time{})
	granted, err := d.consider(r.Context(), applied)
	if err != nil {
		d.fail(w, r, err)
		return
	}
	_ = json.NewEncoder(w).Encode(granted)
}

func (d *reception) consider(ctx context.Context, applied application) (grant, error) {
	stored := d.server.stored
	if err := stored.Authority.honour(applied.Pass, time.Now()); err != nil {
		return grant{}, &refusal{http.StatusForbidden, fmt.Sprintf(`%v; get a new one with "sudo lull invite" on %s`, err, stored.Name)}
	}
	name, key, err := parseSigningRequest(applied.CSR)
	if err != nil {
		return grant{}, &refusal{http.StatusBadRequest, fmt.Sprintf("the signing request is unusable: %v; install the same release of Lull on both machines", err)}
	}
	granted := grant{ServerName: stored.Name, CA: stored.CA, GossipKey: stored.Authority.GossipKey}
	if granted.ConsulHash, err = hashFile(d.server.machine.path(consulProgram)); err != nil {
		return grant{}, err
	}
	if granted.Certificate, err = stored.Authority.issue(stored.CA, name, key, memberName); err != nil {
		return grant{}, err
	}
	certificate, err := x509.ParseCertificate(granted.Certificate)
	if err != nil {
		return grant{}, err
	}
	granted.ConsulToken, err = d.admit(ctx, certificate)
	return granted, err
}

// admit gives a name to the certificate's key, and returns the member's Consul token.
func (d *reception) admit(ctx context.Context, member *x509.Certificate) (string, error) {
	d.names.Lock()
	defer d.names.Unlock()
	name := member.Subject.CommonName
	switch taken, err := d.roster.heldByAnother(member); {
	case err != nil:
		return "", err
	case taken:
		return "", d.nameTaken(name)
	}
	token, err := d.admin.Admit(ctx, name)
	if err != nil {
		return "", err
	}
	if err := d.roster.add(member); err != nil {
		return "", err
	}
	slog.Info("admitted a member", "name", name)
	return token, nil
}

func (d *reception) nameTaken(name string) error {
	text := fmt.Sprintf(`another member is named %s; rename this machine with "hostnamectl set-hostname"`, name)
	if d.roster.path(name) != d.roster.path(d.server.Name) {
		text += fmt.Sprintf(`, or run "sudo lull leave" on the other, or, if that is gone for good, delete %s on %s`, d.roster.path(name), d.server.Name)
	}
	return &refusal{http.StatusConflict, text}
}

func (d *reception) leave(w http.ResponseWriter, r *http.Request) {
	if err := d.dismiss(r.Context(), caller(r)); err != nil {
		d.fail(w, r, err)
	}
}

func (d *reception) dismiss(ctx context.Context, member *x509.Certificate) error {
	d.names.Lock()
	defer d.names.Unlock()
	// If the name has passed to another machine, this one is out already and must not take that one with it.
	if taken, err := d.roster.heldByAnother(member); err != nil || taken {
		return err
	}
	name := member.Subject.CommonName
	if err := d.admin.Dismiss(ctx, name); err != nil {
		return err
	}
	slog.Info("a member left", "name", name)
	return d.roster.remove(name)
}

func (d *reception) sendConsul(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadTimeout))
	http.ServeFile(w, r, d.server.machine.path(consulProgram))
}

func (d *reception) fail(w http.ResponseWriter, r *http.Request, err error) {
	slog.Warn("turned a request down", "path", r.URL.Path, "from", r.RemoteAddr, "error", err)
	refused := &refusal{http.StatusInternalServerError, fmt.Sprintf("%s reports: %v", d.server.Name, err)}
	errors.As(err, &refused)
	http.Error(w, refused.text, refused.status)
}
