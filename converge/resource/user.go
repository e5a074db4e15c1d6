package resource

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A User is a local account.
type User struct {
	Name string `field:"user" doc:"A local account, by its name. Removing it leaves its home."`
	Presence
	UID      *int     `field:"uid" doc:"Its id. Give one, so that it is the same on every host."`
	Group    string   `field:"group" doc:"Its primary group. By default a new one of its name."`
	Groups   []string `field:"groups" doc:"Groups that it must be in. It stays in any others."`
	Home     string   `field:"home,path" doc:"Its home. That of a new account is made, unless it is a system account."`
	Shell    string   `field:"shell,path" doc:"Its shell. That of a new account is /bin/bash, or nologin for a system account."`
	Comment  string   `field:"comment" doc:"Its full name."`
	System   bool     `field:"system" doc:"Make it as a system account."`
	Password string   `field:"password" doc:"The hash of its password, as in /etc/shadow. It is never shown."`
}

func (u *User) Check(Sources) []Flaw {
	var found flaws
	found.unlessAccountName("user", u.Name)
	for _, group := range u.Groups {
		found.unlessAccountName("groups", group)
	}
	found.unless(!strings.ContainsAny(u.Comment, ":\r\n"), "comment", "a comment can hold no colon or line break; remove it")
	isHash := strings.IndexAny(u.Password, "$!*") == 0 && !strings.ContainsAny(u.Password, ": \r\n")
	found.unless(u.Password == "" || isHash, "password", `password must be a hash; make one with "openssl passwd -6"`)
	return found
}

func (u *User) Diff(ctx context.Context, h *Host) ([]Change, error) {
	entry, err := h.lookUp(ctx, "passwd", u.Name)
	var changes []Change
	switch {
	case err != nil, entry == nil && u.isAbsent():
		return nil, err
	case u.isAbsent():
		return []Change{{Summary: "remove", Disruptive: true, Apply: running("userdel", "--", u.Name)}}, nil
	case entry == nil:
		changes = []Change{{Summary: "create", Apply: func(ctx context.Context) error { return u.create(ctx, h) }}}
	default:
		if changes, err = u.diffEntry(ctx, h, entry); err != nil {
			return postponed("change group", err)
		}
	}
	for _, name := range u.Groups {
		group, missing := h.mustLookUp(ctx, "group", name)
		if err := unlessMissing(missing); err != nil {
			return nil, err
		}
		if group == nil || !slices.Contains(strings.Split(group[membersField], ","), u.Name) {
			changes = append(changes, Change{Summary: "add to group " + name, Doubt: missing, Apply: running("gpasswd", "--add", u.Name, name)})
		}
	}
	if u.Password == "" {
		return changes, nil
	}
	shadow, err := h.lookUp(ctx, "shadow", u.Name)
	if shadow == nil || shadow[passwordField] != u.Password {
		changes = append(changes, Change{Summary: "set password", Apply: u.setPassword})
	}
	return changes, err
}

// A setting is an option of useradd and usermod, with the field of passwd that it sets.
type setting struct {
	option string
	field  int
	value  string
}

func (u *User) settings(ctx context.Context, h *Host) ([]setting, error) {
	settings := []setting{{"home", homeField, u.Home}, {"shell", shellField, u.Shell}, {"comment", commentField, u.Comment}}
	if u.UID != nil {
		settings = append(settings, setting{"uid", idField, strconv.Itoa(*u.UID)})
	}
	gid, err := h.idOf(ctx, "group", u.Group)
	if gid >= 0 {
		settings = append(settings, setting{"gid", gidField, strconv.Itoa(gid)})
	}
	return slices.DeleteFunc(settings, func(s setting) bool { return s.value == "" }), err
}

func (u *User) diffEntry(ctx context.Context, h *Host, entry []string) (changes []Change, err error) {
	settings, err := u.settings(ctx, h)
	for _, s := range settings {
		if entry[s.field] != s.value {
			changes = append(changes, Change{
				Summary:    fmt.Sprintf("change %s %s to %s", s.option, entry[s.field], s.value),
				Disruptive: s.field == idField || s.field == gidField || s.field == homeField,
				Apply:      running("usermod", "--"+s.option, s.value, "--", u.Name),
			})
		}
	}
	return changes, err
}

func (u *User) create(ctx context.Context, h *Host) error {
	argv := []string{"useradd", "--create-home", "--shell", "/bin/bash"}
	if u.System {
		argv = []string{"useradd", "--system", "--shell", "/usr/sbin/nologin"}
	}
	// useradd will not make a group of the user's name if there is one.
	if namesake, _ := h.lookUp(ctx, "group", u.Name); namesake != nil {
		argv = append(argv, "--gid", u.Name)
	}
	settings, err := u.settings(ctx, h)
	if err != nil {
		return Untouched{err}
	}
	for _, s := range settings {
		argv = append(argv, "--"+s.option, s.value)
	}
	return running(append(argv, "--", u.Name)...)(ctx)
}

func (u *User) setPassword(ctx context.Context) error {
	_, err := command{argv: []string{"chpasswd", "--encrypted"}, stdin: strings.NewReader(u.Name + ":" + u.Password + "\n"), secret: true}.run(ctx)
	return err
}
