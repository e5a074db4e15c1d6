package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"lull/api"
)

func (c *cli) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login",
		Short: "Store a token, so that commands here go to its cluster",
		Long: `Read a token that "lull token create" printed in the cluster, try it, and store it in your
configuration directory. From then on, commands on this machine go to that cluster.`,
		Example: "  lull login\n  ssh desk1 lull token create --name laptop | lull login",
		Args:    takes("no arguments, since others could see a token there; give it on standard input", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := c.askForToken()
			if err != nil {
				return badInputf("cannot log in: %w", err)
			}
			account, err := api.NewRemoteClient(token, api.ServersIn(os.Getenv("LULL_SERVER"))...).Account(cmd.Context())
			if err != nil {
				return err
			}
			file, err := api.LoginFile()
			if err == nil {
				err = storeSecret(file, token.Text()+"\n")
			}
			if err != nil {
				return fmt.Errorf("cannot store the token: %w; put it in the variable %s instead", err, api.TokenVariable)
			}
			if os.Getenv(api.TokenVariable) != "" || !api.FromEnvironment().Remote() {
				c.tell("warning: commands will not use it while %s or LULL_SOCKET is set, or this machine is a member of a cluster", api.TokenVariable)
			}
			c.printLine(fmt.Sprintf("You are %s in the cluster, and jobs start in %s. The token is in %s.", account.User, account.Home, file))
			return nil
		},
	}
}

func (c *cli) askForToken() (api.Token, error) {
	var text []byte
	var err error
	if input := int(os.Stdin.Fd()); term.IsTerminal(input) {
		c.tell(`paste the token from "lull token create", which will not show, and press Enter`)
		text, err = term.ReadPassword(input)
	} else {
		text, err = io.ReadAll(io.LimitReader(os.Stdin, api.MaxTokenBytes+1))
	}
	if err != nil {
		return api.Token{}, err
	}
	return api.ParseToken(string(text))
}

// storeSecret replaces the file with one that only its owner may read, as CreateTemp makes them.
func storeSecret(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".token-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (c *cli) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout",
		Short:   `Forget the token that "lull login" stored`,
		Example: "  lull logout",
		Args:    takes("no arguments", 0, 0),
		RunE: func(*cobra.Command, []string) error {
			file, err := api.LoginFile()
			if err != nil {
				return err
			}
			text, _ := os.ReadFile(file) // One that cannot be read is removed all the same.
			if err := os.Remove(file); errors.Is(err, fs.ErrNotExist) {
				c.printLine("No token is stored here.")
			} else if err != nil {
				return fmt.Errorf("cannot forget the token: %w", err)
			}
			if token, err := api.ParseToken(string(text)); err == nil {
				c.printLine(fmt.Sprintf(`The token is forgotten. Any copy of it works until "lull token revoke %s".`, token.ID()))
			}
			return nil
		},
	}
}
