package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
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
func FromEnvironment() *Client {
	if text := os.Getenv(TokenVariable); text != "" {
		return withToken(TokenVariable, text, nil)
	}
	if socket := os.Getenv("LULL_SOCKET"); socket != "" {
		return NewClient(socket)
	}
	local := NewClient(SocketPath)
	file, _ := LoginFile() // With no such directory there is no such file.
	switch text, err := os.ReadFile(file); {
	case !errors.Is(err, fs.ErrNotExist) && !local.mayBeMember():
		return withToken(file, string(text), err)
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

// ServersFromEnvironment gives the addresses in LULL_SERVER, for NewRemoteClient.
func ServersFromEnvironment() []string {
	return strings.Fields(strings.ReplaceAll(os.Getenv("LULL_SERVER"), ",", " "))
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

func withToken(source, text string, err error) *Client {
	var token Token
	if err == nil {
		token, err = ParseToken(text)
	}
	if err != nil {
		return unusable(fmt.Sprintf("cannot use %s: %v", source, err))
	}
	return NewRemoteClient(token, ServersFromEnvironment()...)
}

func unusable(why string) *Client {
	return &Client{unusable: &Error{Status: http.StatusUnauthorized, Message: why}}
}
