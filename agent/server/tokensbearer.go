package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"lull/api"
	"lull/catalog"
)

const (
	// newsTime is how long the watch may take to bring a token that has just been made.
	newsTime    = 2 * time.Second
	makeAnother = `make another with "lull token create" in the cluster, and give it to "lull login"`
)

// A tokenIndex knows which tokens exist, so that a wrong one costs Consul nothing.
type tokenIndex struct {
	mutex sync.Mutex
	// byHash is nil until Consul has answered.
	byHash  map[string]indexedToken
	changed chan struct{}
}

type indexedToken struct {
	uid uint32
	// exists ends when the token is revoked.
	exists context.Context
	end    context.CancelFunc
}

func newTokenIndex() *tokenIndex { return &tokenIndex{changed: make(chan struct{})} }

func (x *tokenIndex) set(tokens []catalog.Token) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	former := x.byHash
	x.byHash = make(map[string]indexedToken, len(tokens))
	for _, token := range tokens {
		entry, known := former[token.Hash]
		if !known {
			entry.uid = token.UID
			entry.exists, entry.end = context.WithCancel(context.Background())
		}
		x.byHash[token.Hash] = entry
		delete(former, token.Hash)
	}
	for _, revoked := range former {
		revoked.end()
	}
	close(x.changed)
	x.changed = make(chan struct{})
}

func (x *tokenIndex) find(token api.Token) (indexedToken, error) {
	for patience := time.After(newsTime); ; {
		x.mutex.Lock()
		entry, found := x.byHash[token.Hash()]
		loaded, changed := x.byHash != nil, x.changed
		x.mutex.Unlock()
		if found {
			return entry, nil
		}
		select {
		case <-changed:
		case <-patience:
			if !loaded {
				return entry, refuse(http.StatusServiceUnavailable, "cannot check the token: the server has yet to hear from Consul; try again in a moment")
			}
			return entry, unknownToken(token)
		}
	}
}

func unknownToken(token api.Token) error {
	return refuse(http.StatusUnauthorized, "%v has been revoked, or is not this cluster's; %s", token, makeAnother)
}

// authenticate gives a request's caller, and a context that ends when their token is revoked.
func (s *server) authenticate(r *http.Request, index *tokenIndex) (caller, context.Context, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return caller{}, nil, refuse(http.StatusUnauthorized, `the request has no token; send the header "Authorization: Bearer TOKEN", with what "lull token create" prints in the cluster`)
	}
	token, err := api.ParseToken(text)
	if err != nil {
		return caller{}, nil, refuse(http.StatusUnauthorized, "cannot use the header Authorization: %v", err)
	}
	entry, err := index.find(token)
	if err != nil {
		return caller{}, nil, err
	}
	// What follows costs a call to Consul and some processes, even if the token has expired.
	if !s.requests.take(entry.uid) {
		return caller{}, nil, tooMany(s.requests)
	}
	defer s.requests.release(entry.uid)
	// The index may lag behind a revocation, so Consul has the last word.
	records, err := s.Catalog.TokensOf(r.Context(), entry.uid)
	if err != nil {
		return caller{}, nil, err
	}
	i := slices.IndexFunc(records, func(t catalog.Token) bool { return t.Hash == token.Hash() })
	switch {
	case i < 0:
		return caller{}, nil, unknownToken(token)
	case records[i].Void:
		return caller{}, nil, refuse(http.StatusUnauthorized, "%v is void, since the cluster was restored from a backup; %s", token, makeAnother)
	case isSpent(records[i]):
		return caller{}, nil, refuse(http.StatusUnauthorized, "%v expired at %s; %s", token, records[i].Expires.Format("2006-01-02 15:04 MST"), makeAnother)
	}
	who, err := bearerOf(r.Context(), records[i])
	return who, entry.exists, err
}

// bearerOf gives a token's user as their account is now. Unless the token is for an admin it
// leaves out that group, or a job would have the rights that the token lacks.
func bearerOf(ctx context.Context, token catalog.Token) (caller, error) {
	deny := func(why string, args ...any) (caller, error) {
		return caller{}, refuse(http.StatusUnauthorized, "cannot use a token of %s: %s; ask an admin", token.User, fmt.Sprintf(why, args...))
	}
	account, err := lookUp(ctx, "passwd", fmt.Sprint(token.UID))
	if err != nil {
		return caller{}, err
	}
	if len(account) <= homeField || account[nameField] != token.User || token.UID == 0 {
		return deny("that account is gone, or has another name or number than it had")
	}
	shadow, err := lookUp(ctx, "shadow", token.User)
	if err != nil {
		return caller{}, err
	}
	if hasExpired(shadow, time.Now()) {
		return deny("that account has expired")
	}
	who := caller{uid: token.UID, token: &token}
	if who.gid, who.groups, err = groupsOf(ctx, account); err != nil || token.Admin {
		return who, err
	}
	admins, found, err := adminGID(ctx)
	if found && who.gid == admins {
		return deny("its primary group is %s, so it can have only a token that is made with --admin", adminGroup)
	}
	who.groups = slices.DeleteFunc(who.groups, func(gid uint32) bool { return found && gid == admins })
	return who, err
}

// hasExpired reads an entry of shadow(5), as "chage --expiredate" sets it.
func hasExpired(shadow []string, now time.Time) bool {
	if len(shadow) <= expiryField {
		return false
	}
	day, err := strconv.ParseInt(shadow[expiryField], 10, 64)
	return err == nil && day >= 0 && now.Unix()/(24*60*60) >= day
}

// groupsOf gives the groups that a login would have.
func groupsOf(ctx context.Context, account []string) (primary uint32, all []uint32, err error) {
	line, err := getent(ctx, "initgroups", account[nameField])
	if err != nil {
		return 0, nil, err
	}
	for _, text := range slices.Concat([]string{account[primaryGroupField]}, strings.Fields(strings.TrimPrefix(line, account[nameField]))) {
		gid, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return 0, nil, fmt.Errorf("cannot look up your rights: %q is no group's number; ask an admin to check your account", text)
		}
		if !slices.Contains(all, uint32(gid)) {
			all = append(all, uint32(gid))
		}
	}
	return all[0], all, nil
}

// withToken ends a line of a job's history, so that an admin can tell what a stolen token did.
func withToken(ctx context.Context) string {
	if who, _ := ctx.Value(callerKey{}).(caller); who.token != nil {
		return ", with token " + api.TokenID(who.token.Hash)
	}
	return ""
}
