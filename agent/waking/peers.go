package waking

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"lull/host/facts"
	"lull/host/power"
	"lull/model"
)

const (
	// Route is the path under which every member serves Handler.
	Route      = "/v1/power/"
	sleepPath  = Route + "sleep"
	signalPath = Route + "signal"

	// signalTime allows for ipmitool, and orderTime for a host to try several members' signals.
	signalTime, orderTime = 20 * time.Second, 50 * time.Second
	maxPowerBytes         = 4 << 10
	// maxWakers is how many members are tried for one signal.
	maxWakers = 3
)

var errNoAnswer = errors.New("the agent does not answer")

// A signal asks a member to wake a host. A trial only checks that it could.
type signal struct {
	Host  string      `json:"host"`
	Power model.Power `json:"power"`
	Trial bool        `json:"trial,omitempty"`
}

// Handler serves other members. It passes an order to sleep on to obey.
func (w *Waker) Handler(obey func(context.Context) error) http.Handler {
	mux := http.NewServeMux()
	answer := func(path string, act func(*http.Request) error) {
		mux.HandleFunc("POST "+path, func(out http.ResponseWriter, r *http.Request) {
			if err := act(r); err != nil {
				http.Error(out, err.Error(), http.StatusConflict)
			}
		})
	}
	answer(sleepPath, func(r *http.Request) error { return obey(r.Context()) })
	answer(signalPath, func(r *http.Request) error {
		var asked signal
		if err := json.NewDecoder(io.LimitReader(r.Body, maxPowerBytes)).Decode(&asked); err != nil {
			return err
		}
		return w.send(r.Context(), asked)
	})
	return mux
}

func (w *Waker) send(ctx context.Context, s signal) error {
	if s.Power.ByIPMI() {
		password, err := power.ReadPassword(w.Passwords, s.Host)
		switch {
		case err != nil:
			return err
		case s.Trial:
			return power.CheckBMC(ctx, s.Power.BMC, password)
		}
		return power.SwitchOn(ctx, s.Power.BMC, password)
	}
	link, found := facts.FindLink(func(own netip.Prefix) bool { return s.Power.Subnet.Contains(own.Addr()) })
	if !found {
		return fmt.Errorf("it has no address in %s", s.Power.Subnet)
	}
	card, err := net.ParseMAC(s.Power.MAC)
	if err != nil || s.Trial {
		return err
	}
	return power.SendMagicPacket(ctx, link.Name, card)
}

// signalThrough asks members in turn until one has sent the signal.
func (w *Waker) signalThrough(ctx context.Context, wakers []model.Place, asked signal) (first error) {
	for _, waker := range wakers[:min(len(wakers), maxWakers)] {
		err := w.ask(ctx, signalTime, waker, signalPath, asked)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, fmt.Errorf("on %s, %w", waker.Name, err))
	}
	return cmp.Or(first, errors.New("no member that could wake it is awake"))
}

func (w *Waker) ask(ctx context.Context, limit time.Duration, member model.Place, path string, body any) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, member.URL(path), bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	// A connection that is kept would be dead by the time that the member had slept.
	request.Close = true
	response, err := w.Peers.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxPowerBytes)) // what came is shown
		return errors.New(strings.TrimSpace(string(text)))
	}
	return nil
}
