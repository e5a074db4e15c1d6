package cluster

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"lull/catalog"
)

// What members, and machines that would be, ask of a server.
const (
	joinPath    = "/v1/cluster/join"
	checkInPath = "/v1/cluster/check-in"
	leavePath   = "/v1/cluster/leave"
	removePath  = "/v1/cluster/remove"
	consulPath  = "/v1/cluster/consul"

	maxMessageBytes = 16 << 10
	// maxRosterBytes is for a message with the roster, which is one of Consul's values.
	maxRosterBytes = 1 << 20
	// requestTimeout is how long a stranger has to send a request's body.
	requestTimeout = 10 * time.Second
)

// An application asks to join.
type application struct {
	Pass    pass       `json:"pass"`
	CSR     []byte     `json:"csr"`
	Address netip.Addr `json:"address"`
}

// A grant is all that a new member needs.
type grant struct {
	renewal
	CA          []byte `json:"ca"`
	ConsulToken string `json:"consul_token"`
	GossipKey   string `json:"gossip_key"`
	// ConsulHash is the SHA-256 of the program at consulPath.
	ConsulHash string `json:"consul_hash"`
	// Authority is for a new server.
	Authority *authority `json:"authority,omitempty"`
}

// A checkIn asks for a new certificate, and for whatever of its place the cluster has lost.
type checkIn struct {
	Address netip.Addr `json:"address"`
	// Revoked may have what a restored roster lacks.
	Revoked map[string]string `json:"revoked"`
}

type renewal struct {
	Certificate []byte         `json:"certificate"`
	Roster      catalog.Roster `json:"roster"`
}

type removal struct {
	Name string `json:"name"`
}

func (o *office) join(r *http.Request, applied application) (granted grant, err error) {
	if err := o.authority.honour(applied.Pass, time.Now()); err != nil {
		return granted, refuse(http.StatusForbidden, `%v; get a new one with "sudo lull invite" on %s`, err, o.server.Name)
	}
	name, key, err := parseSigningRequest(applied.CSR)
	if err != nil || !applied.Address.IsValid() {
		return granted, errMalformed
	}
	member := catalog.Enrolment{Name: name, Key: keyID(key), Address: applied.Address, Server: applied.Pass.Server}
	granted = grant{CA: o.server.stored.CA, GossipKey: o.authority.GossipKey, ConsulToken: o.authority.consulToken(member.Key)}
	if member.Server {
		granted.Authority = o.authority
	}
	if !o.server.onSite() {
		if granted.ConsulHash, err = hashFile(o.server.machine.path(consulProgram)); err != nil {
			return granted, err
		}
	}
	if granted.Roster, err = o.admit(r.Context(), member); err != nil {
		return granted, err
	}
	slog.Info("admitted a member", "name", name, "server", member.Server)
	granted.Certificate, err = o.authority.issue(o.server.ca, name, key, member.Server, time.Now())
	return granted, err
}

func (o *office) checkIn(r *http.Request, asked checkIn) (renewed renewal, err error) {
	member := enrolmentOf(caller(r))
	key, ok := caller(r).PublicKey.(*ecdsa.PublicKey)
	if member.Address = asked.Address; !ok || !member.Address.IsValid() {
		return renewed, errMalformed
	}
	if renewed.Roster, err = o.readmit(r.Context(), member, asked.Revoked); err != nil {
		return renewed, err
	}
	o.greet(r.Context(), member)
	renewed.Certificate, err = o.authority.issue(o.server.ca, member.Name, key, member.Server, time.Now())
	return renewed, err
}

func (o *office) leave(r *http.Request, _ struct{}) (struct{}, error) {
	return struct{}{}, o.revoke(r.Context(), enrolmentOf(caller(r)))
}

func (o *office) remove(r *http.Request, order removal) (struct{}, error) {
	roster, err := o.admin.Roster(r.Context())
	if err != nil {
		return struct{}{}, err
	}
	// The caller has checked that the host of just this name can go.
	member, found := roster.Find(order.Name)
	if !found || member.Name != order.Name {
		return struct{}{}, refuse(http.StatusNotFound, `there is no host %q; "lull hosts" lists them`, order.Name)
	}
	if err := o.server.checkMajorityWithout(r.Context(), o.admin.Catalog, roster, member); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, o.revoke(r.Context(), member)
}

// enrolmentOf has what a certificate says, and so no address.
func enrolmentOf(leaf *x509.Certificate) catalog.Enrolment {
	return catalog.Enrolment{Name: leaf.Subject.CommonName, Key: keyID(leaf.PublicKey), Server: isServers(leaf)}
}

// answer reads a question of bounded size, and writes what respond makes of it.
func answer[Q, A any](w http.ResponseWriter, r *http.Request, most int64, respond func(*http.Request, Q) (A, error)) {
	var question Q
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(requestTimeout))
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, most)).Decode(&question); err != nil {
		turnAway(w, errMalformed.status, errMalformed.text)
		return
	}
	_ = control.SetReadDeadline(time.Time{})
	reply, err := respond(r, question)
	if err == nil {
		_ = json.NewEncoder(w).Encode(reply)
	} else if refused, ok := errors.AsType[*refusal](err); ok {
		slog.Warn("turned a request down", "path", r.URL.Path, "from", r.RemoteAddr, "error", err)
		turnAway(w, refused.status, refused.text)
	} else {
		turnAway(w, http.StatusInternalServerError, fmt.Sprintf("a server reports: %v", err))
	}
}
