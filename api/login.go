package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"lull/model"
)

// TokenVariable is the environment variable that holds a token.
const TokenVariable = "LULL_TOKEN"

// FromEnvironment returns the client that the lull command uses. That calls the first of:
//   - the cluster of the token in LULL_TOKEN;
//   - the agent at LULL_SOCKET;
//   - the cluster of the token that "lull login" stored, unless this machine is a member of one;
//   - this machine's agent.
//
// If the token cannot be used, each call says why.
func FromEnvironment() *Client { return FromVariables(os.Getenv) }

// FromVariables is FromEnvironment for a program that has its own way to read variables.
func FromVariables(getenv func(string) string) *Client {
	servers := ServersIn(getenv("LULL_SERVER"))
	if text := getenv(TokenVariable); text != "" {
		return withToken(TokenVariable, text, nil, servers)
	}
	if socket := getenv("LULL_SOCKET"); socket != "" {
		return NewClient(socket)
	}
	local := NewClient(SocketPath)
	file, _ := LoginFile() // With no such directory there is no such file.
	switch text, err := os.ReadFile(file); {
	case !errors.Is(err, fs.ErrNotExist) && !local.mayBeMember():
		return withToken(file, string(text), err, servers)
	case runtime.GOOS != "linux":
		return unusable(`this machine knows no cluster; run "lull token create" in one, and give what it prints to "lull login" here`)
	}
	return local
}

// LoginFile is where "lull login" keeps its token.
func LoginFile() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "lull", "token"), nil
}

// ServersIn gives the addresses in a value of LULL_SERVER, each with a port.
func ServersIn(list string) []string {
	servers := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for i, server := range servers {
		servers[i] = strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/")
		if _, _, err := net.SplitHostPort(servers[i]); err != nil {
			servers[i] = net.JoinHostPort(strings.Trim(servers[i], "[]"), fmt.Sprint(model.HTTPSPort))
		}
	}
	return servers
}

// mayBeMember is also true while the agent is away. A home may be shared with a machine that has
// logged in, and a member's jobs must not take to starting in the home whenever its agent restarts.
func (c *Client) mayBeMember() bool {
	if _, err := os.Stat(path.Dir(c.socket)); err != nil {
		return false
	}
	status, err := c.Status(context.Background())
	return err != nil || status.Member
}

func withToken(source, text string, err error, servers []string) *Client {
	var token Token
	if err == nil {
		token, err = ParseToken(text)
	}
	if err != nil {
		return unusable(fmt.Sprintf("cannot use %s: %v", source, err))
	}
	return NewRemoteClient(token, servers...)
}

func unusable(why string) *Client {
	return &Client{unusable: &Error{Status: http.StatusUnauthorized, Message: why}}
}
