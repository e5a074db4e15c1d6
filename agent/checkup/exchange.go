package checkup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"lull/host/network"
	"lull/migrate"
	"lull/model"
)

// In an exchange two members send each other a few datagrams, and say what arrived. The answer's
// header says that the visited one listens, and the end of each body that its writer has sent all.
// So neither waits for more than the packets' flight, however busy the other is.
const (
	exchangeTime = 15 * time.Second
	flightTime   = 400 * time.Millisecond
	// Each kind of datagram is sent a few times, so that a loss is no alarm.
	copies, copyPause = 3, 20 * time.Millisecond
)

// An invitation begins an exchange.
type invitation struct {
	Network model.JobID `json:"network"`
	// Ends has the visitor first.
	Ends [2]profile `json:"ends"`
}

// arrivals says which datagrams were missed, of those that were to come.
type arrivals struct {
	NoGossip  bool `json:"no_gossip,omitempty"`
	NoOverlay bool `json:"no_overlay,omitempty"`
	// NoFullFrame is set if only the overlay's small packets came.
	NoFullFrame bool `json:"no_full_frame,omitempty"`
}

type outcome struct {
	Arrivals arrivals `json:"arrivals"`
	Knocks   knocks   `json:"knocks"`
}

func (c *Checkup) exchange(ctx context.Context, self profile, v *visit) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTime)
	defer cancel()
	invited := invitation{migrate.NewProbeNetwork(), [2]profile{self, *v.profile}}
	opening, err := json.Marshal(invited)
	if err != nil {
		return err
	}
	own, err := c.openEnd(invited, 0)
	if err != nil {
		return fmt.Errorf("on %s, %w", self.Name, err)
	}
	defer own.close()
	rest, sending := io.Pipe()
	context.AfterFunc(ctx, func() { sending.Close() })
	response, err := c.post(ctx, v.Place(), exchangePath, io.MultiReader(bytes.NewReader(opening), rest))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := refusalIn(response); err != nil {
		return err
	}
	own.send()
	sending.Close()
	var got outcome
	if err := decode(response.Body, &got); err != nil {
		return err
	}
	v.there, v.here, v.knocksBack = &got.Arrivals, new(own.listen()), got.Knocks
	return nil
}

func (c *Checkup) serveExchange(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), exchangeTime)
	defer cancel()
	control := http.NewResponseController(w)
	var invited invitation
	if err := errors.Join(control.EnableFullDuplex(), control.SetReadDeadline(time.Now().Add(exchangeTime)), decode(r.Body, &invited)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case c.exchanges <- struct{}{}:
		defer func() { <-c.exchanges }()
	case <-ctx.Done():
		http.Error(w, "it is busy with other probes", http.StatusTooManyRequests)
		return
	}
	own, err := c.openEnd(invited, 1)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer own.close()
	_ = control.Flush() // if the visitor has gone, the body says so
	var got outcome
	var knocking sync.WaitGroup
	defer knocking.Wait()
	knocking.Go(func() { got.Knocks = knockOn(ctx, own.peer.Address, own.peer.Gossips, false) })
	own.send()
	if _, err := io.Copy(io.Discard, io.LimitReader(r.Body, maxMessageBytes)); err != nil {
		return
	}
	got.Arrivals = own.listen()
	knocking.Wait()
	_ = json.NewEncoder(w).Encode(got)
}

// An end is one member's sockets for an exchange. One for a port that does not matter there is nil.
type end struct {
	peer    profile
	mark    []byte
	gossip  net.PacketConn
	overlay *migrate.Probe
}

func (c *Checkup) openEnd(invited invitation, index int) (e *end, err error) {
	self, peer := invited.Ends[index], invited.Ends[1-index]
	if self.Address != c.Machine.Place.Address || !peer.Address.IsValid() {
		return nil, errors.New("the probe is for another address")
	}
	e = &end{peer: peer, mark: fmt.Appendf(nil, "lull doctor %d", invited.Network)}
	if self.Gossips && peer.Gossips {
		e.gossip, err = network.Tap(netip.AddrPortFrom(self.Address, gossipPort))
	}
	if err == nil && self.TakesJobs && peer.TakesJobs {
		e.overlay, err = c.Machine.OpenProbe(invited.Network, index, [2]netip.Addr{invited.Ends[0].Address, invited.Ends[1].Address})
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// send ignores errors: one from this machine's firewall shows as a datagram that did not arrive.
func (e *end) send() {
	for range copies {
		if e.gossip != nil {
			if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(e.peer.Address, gossipPort))); err == nil {
				_, _ = conn.Write(e.mark)
				conn.Close()
			}
		}
		if e.overlay != nil {
			_, _ = e.overlay.WriteTo(e.mark, e.overlay.Peer)
			_, _ = e.overlay.WriteTo(make([]byte, migrate.ProbeBytes), e.overlay.Peer)
		}
		time.Sleep(copyPause)
	}
}

// listen is for when the other end has sent all.
func (e *end) listen() (a arrivals) {
	if e.gossip != nil {
		a.NoGossip = !awaitDatagram(e.gossip, func(datagram []byte) bool { return bytes.HasSuffix(datagram, e.mark) })
	}
	if e.overlay != nil {
		a.NoOverlay = true
		full := awaitDatagram(e.overlay, func(datagram []byte) bool {
			a.NoOverlay = false
			return len(datagram) == migrate.ProbeBytes
		})
		a.NoFullFrame = !full && !a.NoOverlay
	}
	return a
}

func awaitDatagram(conn net.PacketConn, wanted func([]byte) bool) bool {
	_ = conn.SetReadDeadline(time.Now().Add(flightTime)) // it fails only once closed, as reading does
	for datagram := make([]byte, 2048); ; {
		size, _, err := conn.ReadFrom(datagram)
		if err != nil || wanted(datagram[:size]) {
			return err == nil
		}
	}
}

func (e *end) close() {
	if e.gossip != nil {
		e.gossip.Close()
	}
	if e.overlay != nil {
		if err := e.overlay.Close(); err != nil {
			slog.Warn("cannot remove a probe", "error", err)
		}
	}
}
