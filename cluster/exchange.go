package cluster

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"lull/model"
)

// Both allow for a whole room asking at once.
const (
	exchangeTimeout = time.Minute
	downloadTimeout = 10 * time.Minute
)

// apply asks the invitation's server to admit a machine with this name and key.
func apply(ctx context.Context, invited invitation, name string, key *ecdsa.PrivateKey) (grant, error) {
	csr, err := signingRequest(name, key)
	if err != nil {
		return grant{}, err
	}
	body, err := json.Marshal(application{Pass: invited.Pass, CSR: csr})
	if err != nil {
		return grant{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	answer, err := ask(ctx, pinnedClient(invited.CA), http.MethodPost, invited.server(), joinPath, body)
	if err != nil {
		return grant{}, err
	}
	defer answer.Close()
	var granted grant
	if err := json.NewDecoder(io.LimitReader(answer, maxMessageBytes)).Decode(&granted); err != nil {
		return grant{}, fmt.Errorf("the server's answer is unreadable: %w; try again", err)
	}
	return granted, nil
}

// fetchConsul installs the server's own Consul, so that a cluster runs one version throughout.
func (m *Member) fetchConsul(ctx context.Context, hash string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	program, err := ask(ctx, m.clientFor(serverName), http.MethodGet, m.stored.Server.Address, consulPath, nil)
	if err != nil {
		return err
	}
	defer program.Close()
	return m.machine.installConsul(program, hash)
}

// resign has the server revoke this member's token, remove its record and free its name.
func (m *Member) resign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	answer, err := ask(ctx, m.clientFor(serverName), http.MethodPost, m.stored.Server.Address, leavePath, nil)
	if err != nil {
		return err
	}
	return answer.Close()
}

// ask makes one request of the cluster's server, and returns the body of a successful answer.
func ask(ctx context.Context, client *http.Client, method string, server netip.Addr, path string, body []byte) (io.ReadCloser, error) {
	endpoint := netip.AddrPortFrom(server, model.AgentPort).String()
	request, err := http.NewRequestWithContext(ctx, method, "https://"+endpoint+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return nil, unreachable(endpoint, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
		return nil, errors.New(strings.Join(strings.Fields(string(text)), " "))
	}
	return response.Body, nil
}

func unreachable(endpoint string, err error) error {
	if wrapped := new(url.Error); errors.As(err, &wrapped) {
		err = wrapped.Err
	}
	switch {
	case errors.Is(err, errOtherCluster):
		return fmt.Errorf(`the server at %s is not trusted: %w; get a new token with "sudo lull invite"`, endpoint, err)
	case errors.Is(err, errClock):
		return fmt.Errorf("the server at %s is not trusted: %w; set the date right", endpoint, err)
	}
	return fmt.Errorf("the server at %s does not answer (%w); check that %s runs there and that no firewall blocks the port", endpoint, err, agentUnit)
}
