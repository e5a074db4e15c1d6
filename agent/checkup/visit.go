package checkup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"lull/host/network"
	"lull/model"
)

const (
	profilePath, filesPath, exchangePath, examinePath = "profile", "files", "exchange", "examine"

	gossipPort, consulPort = 8301, 8300
	maxMessageBytes        = 1 << 20
	// profileTime is longer than connecting may take, so that the client's own account of that is heard.
	profileTime = 8 * time.Second
	// restartTime is how long an agent that systemd restarts may refuse connections.
	restartTime = 2 * time.Second
)

// errOlder means that a member's release does not know the question.
var errOlder = errors.New("it runs an older release")

// A profile is what a member says of itself.
type profile struct {
	model.Place
	TakesJobs bool `json:"takes_jobs"`
	// Gossips is set if something listens on Consul's usual port. A site's own Consul may use another.
	Gossips  bool             `json:"gossips"`
	Firewall network.Firewall `json:"firewall"`
}

func (c *Checkup) profile() profile {
	place := c.Machine.Place
	return profile{place, c.TakesJobs, network.Serves(netip.AddrPortFrom(place.Address, gossipPort)), network.ReadFirewall()}
}

func (c *Checkup) serveProfile(w http.ResponseWriter, _ *http.Request) {
	own := c.profile()
	w.Header().Set("Date", c.Now().UTC().Format(http.TimeFormat))
	_ = json.NewEncoder(w).Encode(own) // if the asker has gone, there is no one to tell
}

// knocks are the answers of a member's TCP ports. One that was not tried has none.
type knocks struct {
	Agent  network.Answer `json:"agent"`
	Gossip network.Answer `json:"gossip,omitempty"`
	Consul network.Answer `json:"consul,omitempty"`
}

func knockOn(ctx context.Context, address netip.Addr, gossip, consul bool) (k knocks) {
	var knocking sync.WaitGroup
	knock := func(answer *network.Answer, port uint16) {
		knocking.Go(func() { *answer = network.Knock(ctx, netip.AddrPortFrom(address, port)) })
	}
	knock(&k.Agent, model.AgentPort)
	if gossip {
		knock(&k.Gossip, gossipPort)
	}
	if consul {
		knock(&k.Consul, consulPort)
	}
	knocking.Wait()
	return k
}

// A visit is what was found of one member. What could not be learnt is nil.
type visit struct {
	model.Host
	route *network.Route
	// occupied is set if some machine is known to be on at its address.
	occupied bool
	knocks   knocks
	// trouble is why an agent whose port is open left a question unanswered.
	trouble error
	skew    *skew
	profile *profile
	files   *files
	// there is what arrived from this machine, and here what arrived from that one.
	there, here *arrivals
	knocksBack  knocks
}

func (c *Checkup) visit(ctx context.Context, self profile, own files, host model.Host) visit {
	v := c.approach(ctx, self, host)
	if v.knocks.Agent == network.Open {
		c.question(ctx, self, own, &v)
	}
	return v
}

// approach finds out what can be without the member's help.
func (c *Checkup) approach(ctx context.Context, self profile, host model.Host) visit {
	v := visit{Host: host}
	route, err := network.RouteTo(host.Address)
	if err != nil {
		return v
	}
	// ARP comes first, or a machine that is just coming up would seem to be behind a firewall.
	v.route, v.occupied = &route, route.IsOccupied(ctx)
	v.knocks = knockOn(ctx, host.Address, self.Gossips, c.OwnConsul && self.Gossips && host.State == "")
	if v.knocks.Agent == network.Refused && v.isUp() {
		time.Sleep(restartTime)
		v.knocks.Agent = network.Knock(ctx, netip.AddrPortFrom(host.Address, model.AgentPort))
	}
	// A refusal proves nothing: this machine's own firewall may have made it.
	v.occupied = v.occupied || v.knocks.Agent == network.Open || v.knocks.Gossip == network.Open
	return v
}

// isUp goes by Consul.
func (v visit) isUp() bool { return v.State != "" && !v.Away() }

// takesJobs goes by the member's own word.
func (v visit) takesJobs() bool { return v.profile != nil && v.profile.TakesJobs }

func (c *Checkup) question(ctx context.Context, self profile, own files, v *visit) {
	asking, cancel := context.WithTimeout(ctx, profileTime)
	defer cancel()
	sent := c.Now()
	header, err := c.ask(asking, v.Place(), profilePath, nil, &v.profile)
	// Even a refusal has the date, from any release.
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		v.skew = &skew{date.Sub(c.Now()), date.Add(time.Second).Sub(sent)}
	}
	if err == nil && (v.profile == nil || v.profile.Name != v.Name) {
		err = errors.New("another member has its address")
	}
	if err != nil {
		v.profile, v.trouble = nil, err
		return
	}
	var filesErr error
	var work sync.WaitGroup
	work.Go(func() { _, filesErr = c.ask(ctx, v.Place(), filesPath, own, &v.files) })
	// A machine that is starved for a moment seems to lose datagrams, and a firewall loses them again.
	if err = c.exchange(ctx, self, v); err == nil && (*v.there != arrivals{} || *v.here != arrivals{}) {
		err = c.exchange(ctx, self, v)
	}
	work.Wait()
	v.trouble = cmp.Or(err, filesErr)
}

func (c *Checkup) ask(ctx context.Context, member model.Place, path string, question, answer any) (http.Header, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	response, err := c.post(ctx, member, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := refusalIn(response); err != nil {
		return response.Header, err
	}
	return response.Header, decode(response.Body, answer)
}

func (c *Checkup) post(ctx context.Context, member model.Place, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, member.URL(Route+path), body)
	if err != nil {
		return nil, err
	}
	// Nothing is kept open for a visit. This also lets a refusal come before the body has ended.
	request.Close = true
	response, err := c.Machine.Peers.Do(request)
	return response, cmp.Or(errors.Unwrap(err), err)
}

func refusalIn(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errOlder
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // what came is shown
	cause, _, _ := strings.Cut(strings.TrimSpace(string(text)), "; ")
	return errors.New(cmp.Or(cause, response.Status))
}

func decode(r io.Reader, into any) error {
	return json.NewDecoder(io.LimitReader(r, maxMessageBytes)).Decode(into)
}
