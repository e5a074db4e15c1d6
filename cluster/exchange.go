package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"lull/catalog"
	"lull/model"
)

// Both allow for a whole room asking at once.
const (
	exchangeTimeout = time.Minute
	downloadTimeout = 10 * time.Minute
)

// askServers puts a question to whichever of this member's servers can answer it.
func askServers[A any](ctx context.Context, m *Member, servers []catalog.Enrolment, path string, question any) (A, error) {
	return askAny[A](ctx, m.clientFor(serverName, failoverTimeout), addressesOf(servers), path, question)
}

func askAny[A any](ctx context.Context, client *http.Client, servers []netip.Addr, path string, question any) (reply A, err error) {
	err = withAny(servers, func(server netip.Addr) (err error) {
		ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
		defer cancel()
		reply, err = ask[A](ctx, client, server, path, question)
		return err
	})
	return reply, err
}

// withAny tries each server until one succeeds or refuses. Of failures it returns the last that
// came with an answer, which says more than silence does.
func withAny(servers []netip.Addr, try func(netip.Addr) error) error {
	failure := errors.New(`this machine knows of no other server; run "lull doctor"`)
	answered := false
	for _, server := range servers {
		err := try(server)
		refused, isAnswer := errors.AsType[*refusal](err)
		if err == nil || isAnswer && refused.status < http.StatusInternalServerError {
			return err
		}
		if isAnswer || !answered {
			failure, answered = err, isAnswer
		}
	}
	return failure
}

func ask[A any](ctx context.Context, client *http.Client, host netip.Addr, path string, question any) (reply A, err error) {
	body, err := request(ctx, client, host, path, question)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxRosterBytes)).Decode(&reply); err != nil {
		return reply, fmt.Errorf("the answer from %s is unreadable: %w; try again", host, err)
	}
	return reply, nil
}

// request posts the question, or with none gets the path, and returns the body of a successful answer.
func request(ctx context.Context, client *http.Client, host netip.Addr, path string, question any) (io.ReadCloser, error) {
	method, body := http.MethodGet, new(bytes.Buffer)
	if question != nil {
		method = http.MethodPost
		if err := json.NewEncoder(body).Encode(question); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, model.Place{Address: host}.URL(path), body)
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return nil, unreachable(request.URL.Host, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
		return nil, &refusal{response.StatusCode, strings.Join(strings.Fields(string(text)), " "), response.Header.Get(proofHeader)}
	}
	return response.Body, nil
}

func addressesOf(members []catalog.Enrolment) []netip.Addr {
	var addresses []netip.Addr
	for _, member := range members {
		addresses = append(addresses, member.Address)
	}
	return addresses
}

func unreachable(endpoint string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	switch {
	case slices.Contains([]error{errOtherCluster, errNotPinned, errNoServer, errRevoked}, err):
		return fmt.Errorf(`the machine at %s is not trusted: %w; join with a new token from "sudo lull invite"`, endpoint, err)
	case errors.Is(err, errClock):
		return fmt.Errorf("the server at %s is not trusted: %w; set the date right", endpoint, err)
	}
	return fmt.Errorf("the server at %s does not answer (%w); check that %s runs there and that no firewall blocks the port", endpoint, err, agentUnit)
}
